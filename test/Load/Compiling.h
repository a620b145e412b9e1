//===- Compiling.h - Tests that compile through the C API -----------------===//

#ifndef SLUICE_TEST_LOAD_COMPILING_H
#define SLUICE_TEST_LOAD_COMPILING_H

#include "Runtime/Conformance/Suite.h"
#include "sluice-cpp/Sluice.h"
#include "sluice/Support/Strings.h"

#include <filesystem>

namespace sluice::runtime {

/// Empty for success.
template <typename T>
std::string getError(const api::Result<T> &result) {
  return result.ok() ? "" : std::string(result.status().message());
}

class CompilingTest : public ConformanceTestWith<Capability::Kernel> {
protected:
  api::Device getDevice() const { return api::Device(device.getHandle()); }

  /// Calls a function of one array, from host memory.
  template <typename T>
  static api::Result<std::vector<api::Array>>
  call(const api::Executable &executable, std::vector<T> input) {
    api::Array argument =
        *api::Array::wrap(input.data(), {int64_t(input.size())});
    return executable.invoke({argument}, {.stream = {}, .adapt = true});
  }

  /// The first result, in host memory.
  template <typename T>
  static api::Result<std::vector<T>>
  read(const api::Result<std::vector<api::Array>> &results) {
    if (!results.ok())
      return results.status();
    return results->front().read<T>();
  }
};

/// An empty folder that goes when this does.
struct TemporaryFolder {
  TemporaryFolder() { EXPECT_TRUE(mkdtemp(path.data())); }
  TemporaryFolder(const TemporaryFolder &) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path); }

  std::string path = testing::TempDir() + "sluice-XXXXXX";
};

} // namespace sluice::runtime

#endif // SLUICE_TEST_LOAD_COMPILING_H
