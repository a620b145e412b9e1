//===- Fixtures.h - Fixtures for tests of the runtime ---------------------===//
//
// Tests hold work back with gates and never with sleeps, so no result depends
// on how fast a thread runs.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_TEST_UNIT_RUNTIME_HARNESS_FIXTURES_H
#define SLUICE_TEST_UNIT_RUNTIME_HARNESS_FIXTURES_H

#include "Testing.h"
#include "sluice/Runtime/Call.h"
#include "sluice/Runtime/Registry.h"

#include <condition_variable>
#include <deque>
#include <mutex>

namespace sluice::runtime {

/// Lets threads through once it has been opened `count` times. A wait that
/// would hang fails the test instead.
class Gate {
public:
  explicit Gate(int count = 1) : remaining(count) {}
  void open(int times = 1);
  void wait();
  void openAndWait() {
    open();
    wait();
  }

private:
  std::mutex mutex;
  std::condition_variable opened;
  int remaining;
};

/// Calls `condition` until it holds, and returns false if it never does.
bool eventually(const std::function<bool()> &condition);

inline SluiceKernel makeKernel(SluiceHostKernel function) {
  SluiceKernel kernel{};
  kernel.format = SLUICE_KERNEL_FORMAT_HOST;
  kernel.name = "test";
  kernel.code = reinterpret_cast<const void *>(function);
  return kernel;
}

/// A one-dimensional launch with no estimate of its work.
template <typename Arguments>
SluiceLaunch makeLaunch(const SluiceKernel &kernel, const Arguments &arguments,
                        int64_t tiles = 1) {
  return {&kernel,    {tiles, 1, 1},     {1, 1, 1}, -1,
          &arguments, sizeof(Arguments), nullptr,   0};
}

/// Gives a test a device, and keeps what its work refers to alive.
class RuntimeTest : public testing::Test {
protected:
  static constexpr int64_t kUnknownWork = -1;
  /// Returns 0, or fills the fault and returns 1.
  using Tile = std::function<int32_t(int64_t tile, SluiceFault *fault)>;

  void TearDown() override;

  /// A dedicated stream that lives until the test ends.
  Stream makeStream(int64_t priority = kDefaultPriority);
  Stream makeStream(Device on, int64_t priority = kDefaultPriority);
  Event record(Stream stream, int64_t flags = 0);
  Buffer allocate(int64_t size, Stream stream);
  /// Copies device memory to the host, and waits for that.
  std::vector<uint8_t> download(Stream stream, const Buffer &buffer);

  /// A gate that opens at the end of the test, if not before.
  Gate &makeGate(int count = 1);
  /// Stops `stream` until the gate is opened.
  Gate &hold(Stream stream, std::span<void *const> allocations = {});
  void enqueue(Stream stream, std::function<void()> body,
               std::span<void *const> allocations = {});
  /// Enqueues a host function that counts its runs in the result.
  std::atomic<int> &enqueueCounter(Stream stream);
  /// Enqueues a host function that fails with `message`.
  void enqueueFailure(Stream stream, const char *message);

  Status launchTiles(Stream stream, int64_t tiles, Tile tile,
                     int64_t work = kUnknownWork);
  /// For tiles that do not fault.
  void launch(Stream stream, int64_t tiles, std::function<void(int64_t)> tile,
              int64_t work = kUnknownWork);

  Device device = take(Device::get("cpu"));

private:
  template <typename T>
  T &keep(std::shared_ptr<T> object);

  std::mutex mutex;
  std::vector<std::shared_ptr<void>> kept;
  std::deque<Gate> gates;
  std::vector<DedicatedStream> streams;

protected:
  /// Last, so that it waits for the work before anything else is destroyed.
  Program program;
};

/// Runs the test again in a new process, where nothing has been initialised, up
/// to this call. There it runs `body`, and exits normally. The process must end
/// with `code`, and with a standard error that matches `errors`.
void inFreshProcess(const std::function<void()> &body, int code = 0,
                    const char *errors = "");

/// Whether the checks in `body` pass in a forked child.
bool passesInChild(const std::function<void()> &body);

} // namespace sluice::runtime

/// Defines a test whose whole body runs through inFreshProcess().
#define FRESH_PROCESS_TEST(Suite, Name)                                        \
  static void run##Suite##Name();                                              \
  TEST(Suite, Name) { ::sluice::runtime::inFreshProcess(run##Suite##Name); }   \
  static void run##Suite##Name()

#endif // SLUICE_TEST_UNIT_RUNTIME_HARNESS_FIXTURES_H
