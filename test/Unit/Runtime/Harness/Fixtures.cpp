//===- Fixtures.cpp - Fixtures for tests of the runtime -------------------===//

#include "Runtime/Harness/Fixtures.h"
#include "Runtime/Harness/Suppressions.h"
#include "sluice/Runtime/EntryPoints.h"

#include <sys/wait.h>
#include <thread>

using namespace sluice;
using namespace sluice::runtime;

/// Only a test that has already gone wrong waits this long.
static constexpr std::chrono::seconds kHangTime{60};

void Gate::open(int times) {
  std::lock_guard lock(mutex);
  remaining -= std::min(remaining, times);
  opened.notify_all();
}

void Gate::wait() {
  std::unique_lock lock(mutex);
  if (opened.wait_for(lock, kHangTime, [&] { return remaining == 0; }))
    return;
  remaining = 0;
  ADD_FAILURE() << "a gate was never opened";
}

bool runtime::eventually(const std::function<bool()> &condition) {
  auto deadline = std::chrono::steady_clock::now() + kHangTime;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline)
      return false;
    std::this_thread::yield();
  }
  return true;
}

template <typename T>
T &RuntimeTest::keep(std::shared_ptr<T> object) {
  std::lock_guard lock(mutex);
  return *static_cast<T *>(kept.emplace_back(std::move(object)).get());
}

void RuntimeTest::TearDown() {
  for (Gate &gate : gates)
    gate.open(std::numeric_limits<int>::max());
  // A failure that the test left behind must not reach the next one.
  for (const DeviceTypeInfo &type : listDevices())
    for (Device used : type.devices)
      if (used.isInitialized())
        (void)used.synchronize();
}

Stream RuntimeTest::makeStream(int64_t priority) {
  return makeStream(device, priority);
}

Stream RuntimeTest::makeStream(Device on, int64_t priority) {
  DedicatedStream stream = take(DedicatedStream::create(on, priority));
  std::lock_guard lock(mutex);
  return streams.emplace_back(std::move(stream)).get();
}

Event RuntimeTest::record(Stream stream, int64_t flags) {
  Event event = take(Event::create(flags));
  EXPECT_OK(event.record(stream));
  return event;
}

Buffer RuntimeTest::allocate(int64_t size, Stream stream) {
  return take(Allocator::get(stream.getDevice()).allocate(size, stream));
}

std::vector<uint8_t> RuntimeTest::download(Stream stream,
                                           const Buffer &buffer) {
  std::vector<uint8_t> bytes(buffer.size());
  EXPECT_OK(stream.copy(buffer.at(), {nullptr, bytes.data()}, bytes.size(),
                        SLUICE_COPY_FROM_DEVICE));
  EXPECT_OK(stream.synchronize());
  return bytes;
}

Gate &RuntimeTest::makeGate(int count) {
  std::lock_guard lock(mutex);
  return gates.emplace_back(count);
}

Gate &RuntimeTest::hold(Stream stream, std::span<void *const> allocations) {
  Gate &gate = makeGate();
  enqueue(stream, [&gate] { gate.wait(); }, allocations);
  return gate;
}

void RuntimeTest::enqueue(Stream stream, std::function<void()> body,
                          std::span<void *const> allocations) {
  using Body = std::function<void()>;
  Body *pointer = &keep(std::make_shared<Body>(std::move(body)));
  auto run = [](SluiceCall *, const void *arguments) {
    (**static_cast<Body *const *>(arguments))();
    return 0;
  };
  EXPECT_OK(stream.hostCall(program, run, std::as_bytes(std::span(&pointer, 1)),
                            allocations));
}

std::atomic<int> &RuntimeTest::enqueueCounter(Stream stream) {
  auto &runs = keep(std::make_shared<std::atomic<int>>());
  enqueue(stream, [&runs] { ++runs; });
  return runs;
}

void RuntimeTest::enqueueFailure(Stream stream, const char *message) {
  SluiceFault fault{message, {}};
  auto fail = [](SluiceCall *call, const void *arguments) {
    return sluice_cpu_fail(call, nullptr,
                           static_cast<const SluiceFault *>(arguments));
  };
  EXPECT_OK(
      stream.hostCall(program, fail, std::as_bytes(std::span(&fault, 1))));
}

static int32_t runTile(const void *arguments, int64_t tile,
                       SluiceFault *fault) {
  using Tile = std::function<int32_t(int64_t, SluiceFault *)>;
  return (**static_cast<Tile *const *>(arguments))(tile, fault);
}

Status RuntimeTest::launchTiles(Stream stream, int64_t tiles, Tile tile,
                                int64_t work) {
  static const SluiceKernel kernel = makeKernel(runTile);
  Tile *pointer = &keep(std::make_shared<Tile>(std::move(tile)));
  SluiceLaunch launch = makeLaunch(kernel, pointer, tiles);
  launch.work = work;
  return stream.launch(program, launch);
}

void RuntimeTest::launch(Stream stream, int64_t tiles,
                         std::function<void(int64_t)> tile, int64_t work) {
  auto run = [tile = std::move(tile)](int64_t index, SluiceFault *) {
    tile(index);
    return 0;
  };
  EXPECT_OK(launchTiles(stream, tiles, std::move(run), work));
}

[[noreturn]] static void exitWithTestResult() {
  const testing::TestResult &result =
      *testing::UnitTest::GetInstance()->current_test_info()->result();
  for (int i = 0; i < result.total_part_count(); ++i)
    std::cerr << result.GetTestPartResult(i) << '\n';
  std::exit(result.Failed());
}

void runtime::inFreshProcess(const std::function<void()> &body, int code,
                             const char *errors) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT((ignoreLeaksOfVulkanDriver(), body(), exitWithTestResult()),
              testing::ExitedWithCode(code), errors);
}

bool runtime::passesInChild(const std::function<void()> &body) {
  pid_t child = fork();
  if (child == 0) {
    body();
    _exit(testing::Test::HasFailure());
  }
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}
