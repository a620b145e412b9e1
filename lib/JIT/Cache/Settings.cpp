//===- Settings.cpp - Where the cache is, and how large -------------------===//

#include "Cache/Settings.h"

#include "sluice/Support/Strings.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/MathExtras.h"

using namespace sluice;
using llvm::StringRef;

static constexpr const char *kSizeVariable = "SLUICE_CACHE_SIZE";
static constexpr uint64_t kDefaultMaxBytes = uint64_t(1) << 30;

/// The cache holds code, so a privileged program must not let its caller place
/// it.
static StringRef readVariable(const char *name) { return secure_getenv(name); }

static std::string findDirectory() {
  if (StringRef own = readVariable("SLUICE_CACHE_DIR"); !own.empty())
    return own.str();
  // XDG's specification has a relative path ignored.
  if (StringRef xdg = readVariable("XDG_CACHE_HOME"); xdg.starts_with('/'))
    return concat(xdg, "/sluice");
  StringRef home = readVariable("HOME");
  return home.starts_with('/') ? concat(home, "/.cache/sluice") : "";
}

static Result<uint64_t> findMaxBytes() {
  StringRef value = readVariable(kSizeVariable);
  std::string name = normalizeName(value);
  if (name.empty())
    return kDefaultMaxBytes;
  StringRef digits = name;
  uint64_t unit = digits.consume_back("k")   ? 1 << 10
                  : digits.consume_back("m") ? 1 << 20
                  : digits.consume_back("g") ? 1 << 30
                                             : 1;
  if (uint64_t count = 0; !digits.getAsInteger(10, count))
    return llvm::SaturatingMultiply(count, unit);
  return Status(StatusCode::InvalidArgument,
                concat("invalid ", kSizeVariable, " '", value,
                       "': expected a number of bytes, such as 0, 500M or 2G"));
}

Result<cache::Settings> cache::Settings::resolve(const CacheOptions &options) {
  if (!options.enabled)
    return Settings();
  SLUICE_TRY_ASSIGN(uint64_t maxBytes,
                    options.maxBytes ? *options.maxBytes : findMaxBytes());
  return Settings{options.directory.empty() ? findDirectory()
                                            : options.directory,
                  maxBytes};
}
