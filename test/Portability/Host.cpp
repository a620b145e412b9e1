//===- Host.cpp - A process that has chosen a locale ----------------------===//
//
// Usage: sluice-locale-host [DEVICE FILE]...
//
// Adopts the environment's locale in both C and C++, then compiles and calls
// each program. Lines that start with "host" are formatted by that locale.
//
//===----------------------------------------------------------------------===//

#include "sluice-cpp/Sluice.h"

#include <cstdio>
#include <fstream>
#include <locale>
#include <sstream>

using namespace sluice::api;

static void showLocale(const char *when) {
  std::ostringstream stream;
  stream << 1234.5;
  std::printf("host %s: %g %s\n", when, 1234.5, stream.str().c_str());
}

static Status run(const char *deviceName, const char *file) {
  std::stringstream source;
  source << std::ifstream(file).rdbuf();
  CompileOptions options;
  options.sourceName = file;
  options.onProgress = [](std::string_view) { showLocale("called back"); };

  Result<Device> device = Device::get(deviceName);
  if (!device.ok())
    return device.status();
  Result<Executable> program =
      Executable::compile(source.str(), *device, options);
  if (!program.ok())
    return program.status();
  Result<std::vector<Array>> results = program->invoke({});
  return results.ok() ? device->synchronize() : results.status();
}

/// glibc loses its copy of LOCPATH when it makes a locale.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" const char *__lsan_default_suppressions() {
  return "leak:argz_add_sep\n";
}

int main(int argc, char **argv) {
  std::locale::global(std::locale(""));
  for (int i = 1; i + 1 < argc; i += 2) {
    Status status = run(argv[i], argv[i + 1]);
    std::printf("%s on %s: %s\n", argv[i + 1], argv[i],
                status.ok() ? "ran" : status.message().c_str());
    showLocale("afterwards");
  }
}
