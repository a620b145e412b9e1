//===- NoUserCache.cpp - Keeps unit tests out of the user's cache ---------===//

#include <cstdlib>

/// No folder can be there, so a test compiles unless it names another.
[[gnu::constructor]] static void hideUserCache() {
  setenv("SLUICE_CACHE_DIR", "/dev/null", /*replace=*/1);
}
