//===- Fuzz.cpp - What the fuzz targets share -----------------------------===//

#include "Fuzz.h"

#include <cstring>

using namespace sluice;

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  fuzz::check({data, size});
  return 0;
}

std::string fuzz::setVariable(const char *variable, std::string_view value) {
  // setenv would keep each value for ever.
  static char setting[1 << 16];
  std::snprintf(setting, sizeof(setting), "%s=%s", variable,
                std::string(value).c_str());
  putenv(setting);
  return std::getenv(variable);
}
