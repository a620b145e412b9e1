//===- VulkanTest.h - Fixtures and kernels for the Vulkan tests -----------===//

#ifndef SLUICE_TEST_UNIT_RUNTIME_BACKENDS_VULKAN_VULKANTEST_H
#define SLUICE_TEST_UNIT_RUNTIME_BACKENDS_VULKAN_VULKANTEST_H

#include "Runtime/Backends/Vulkan/Interception.h"
#include "Runtime/Harness/Fixtures.h"

#include <numeric>

namespace sluice::runtime {

/// The shaders of the same names.
extern const SluiceKernel kAdd, kCensus, kCheck, kSpill, kNarrow;
inline constexpr int kSpillScalars = 20;

using Extent = std::array<int64_t, 3>;
using Ints = std::vector<int32_t>;

inline Ints iota(size_t count, int32_t first = 0) {
  Ints values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// Runs in whichever mode SLUICE_INTERNAL_VULKAN names.
class VulkanTest : public RuntimeTest {
protected:
  void SetUp() override;
  /// Opens the device, and makes a stream.
  Stream open();

  Buffer upload(Stream stream, const Ints &values);
  Ints read(Stream stream, const Buffer &buffer);
  static Status copyOut(Stream stream, const Buffer &buffer, Ints &values);

  static SluiceBufferArgument whole(const Buffer &buffer) {
    return {buffer.data(), 0, static_cast<int64_t>(buffer.size() / 4)};
  }
  Status run(Stream stream, const SluiceKernel &kernel, Extent grid,
             Extent block, const std::vector<SluiceBufferArgument> &buffers,
             const std::vector<int64_t> &scalars = {});
  /// y = x + addend.
  Status add(Stream stream, SluiceBufferArgument x, SluiceBufferArgument y,
             int64_t addend);
  Status increment(Stream stream, const Buffer &buffer) {
    return add(stream, whole(buffer), whole(buffer), 1);
  }
};

/// For tests that need a process in which Vulkan has not been probed.
class VulkanProcessTest : public VulkanTest {
protected:
  void SetUp() override {}
  /// Sets SLUICE_INTERNAL_VULKAN, before open().
  static void setMode(const char *words);
  /// Runs `body` in a new process, which must exit with `code` and with
  /// standard error matching `errors`.
  void runInNewProcess(const std::function<void()> &body, int code,
                       const char *errors);
};

} // namespace sluice::runtime

#define VULKAN_EXIT_TEST(Name, code, errors)                                   \
  namespace {                                                                  \
  struct Vulkan##Name : ::sluice::runtime::VulkanProcessTest {                 \
    void body();                                                               \
  };                                                                           \
  }                                                                            \
  TEST_F(Vulkan##Name, InNewProcess) {                                         \
    runInNewProcess([this] { body(); }, code, errors);                         \
  }                                                                            \
  void Vulkan##Name::body()
#define VULKAN_PROCESS_TEST(Name) VULKAN_EXIT_TEST(Name, 0, "")

#endif // SLUICE_TEST_UNIT_RUNTIME_BACKENDS_VULKAN_VULKANTEST_H
