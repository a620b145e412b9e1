//===- CPUTest.cpp - How the CPU device schedules -------------------------===//
//
// CTest runs these with several values of SLUICE_NUM_THREADS.
//
//===----------------------------------------------------------------------===//

#include "AllocationCounter.h"
#include "Runtime/Harness/Fixtures.h"
#include "sluice/Runtime/EntryPoints.h"
#include "sluice/Runtime/Threads.h"

#include <filesystem>
#include <fstream>
#include <pthread.h>
#include <set>
#include <thread>

using namespace sluice;
using namespace sluice::runtime;

namespace {
class CPU : public RuntimeTest {
protected:
  /// Launches a tile for every thread. Each waits until all have started, so
  /// `body` runs while no thread is anywhere else.
  void launchOnAllThreads(Stream stream, std::function<void()> body = [] {}) {
    Gate &arrived = makeGate(threads);
    Gate &done = makeGate(threads);
    launch(stream, threads, [&, body = std::move(body)](int64_t) {
      arrived.openAndWait();
      body();
      done.openAndWait();
    });
  }

  const int32_t threads = take(getNumThreads());
};
} // namespace

TEST_F(CPU, TilesSpreadOverAllThreadsHoweverTheHostBehaves) {
  Stream stream = makeStream();
  std::atomic<int> runs = 0;
  launchOnAllThreads(stream, [&] { ++runs; });
  EXPECT_OK(stream.synchronize());

  launchOnAllThreads(stream, [&] { ++runs; });
  EXPECT_TRUE(eventually([&] { return take(stream.query()); }));

  launchOnAllThreads(stream, [&] { ++runs; });
  EXPECT_OK(record(stream, SLUICE_EVENT_BLOCKING).synchronize());

  launchOnAllThreads(stream, [&] { ++runs; });
  EXPECT_TRUE(eventually([&] { return runs == 4 * threads; }));
}

TEST_F(CPU, StreamsOverlapWithoutAWaiter) {
  Gate &together = makeGate(threads + 1);
  for (int i = 0; i < threads; ++i)
    launch(makeStream(), 1, [&](int64_t) { together.openAndWait(); });
  together.openAndWait();
}

TEST_F(CPU, NoMoreThreadsComputeThanWereAskedFor) {
  std::atomic<int> active = 0;
  std::atomic<bool> exceeded = false;
  std::deque<std::jthread> hosts;
  for (int i = 0; i < 3; ++i) {
    hosts.emplace_back([&, stream = makeStream(-i)] {
      for (int tiles = 1; tiles < 40; ++tiles) {
        launch(stream, tiles, [&](int64_t) {
          if (++active > threads)
            exceeded = true;
          std::this_thread::yield();
          --active;
        });
        EXPECT_OK(stream.synchronize());
      }
    });
  }
  hosts.clear();
  EXPECT_FALSE(exceeded);
}

TEST_F(CPU, UrgentWorkOvertakesAtATileAndTheRestWaitsItsTurn) {
  // The early tiles are quick, so that threads hold large claims when they
  // stop.
  constexpr int kQuick = 5000;
  const int tiles = 4 * kQuick * threads;
  Gate &stopped = makeGate(threads);
  Gate &gate = makeGate();
  std::atomic<int> started = 0;
  std::vector<uint8_t> runs(tiles);
  launch(makeStream(), tiles, [&](int64_t tile) {
    ++runs[tile];
    if (int order = started++; order >= kQuick && order < kQuick + threads)
      stopped.open(), gate.wait();
  });
  stopped.wait();

  std::mutex mutex;
  std::vector<std::pair<int, int>> seen;
  for (int priority : {0, -1, -3, -2}) {
    launchOnAllThreads(makeStream(priority), [&, priority] {
      std::lock_guard lock(mutex);
      if (seen.empty() || seen.back().first != priority)
        seen.emplace_back(priority, started);
    });
  }
  gate.open();
  EXPECT_OK(device.synchronize());
  int paused = kQuick + threads;
  EXPECT_EQ(seen, (decltype(seen){
                      {-3, paused}, {-2, paused}, {-1, paused}, {0, tiles}}));
  EXPECT_EQ(std::ranges::count(runs, 1), tiles);
}

TEST_F(CPU, EqualPrioritiesRunInOrderOfArrival) {
  Gate &stopped = makeGate(threads);
  Gate &gate = makeGate();
  launchOnAllThreads(makeStream(), [&] { stopped.open(), gate.wait(); });
  stopped.wait();

  std::mutex mutex;
  std::vector<int> order;
  std::vector<Stream> streams;
  for (int i = 0; i < 5; ++i) {
    launchOnAllThreads(streams.emplace_back(makeStream()), [&, i] {
      std::lock_guard lock(mutex);
      order.push_back(i);
    });
  }
  gate.open();
  // Waiting for the last must not move it ahead.
  EXPECT_OK(streams.back().synchronize());
  EXPECT_EQ(order.size(), 5u * threads);
  EXPECT_TRUE(std::ranges::is_sorted(order));
}

TEST_F(CPU, WaiterStaysOutOfWorkThatItDoesNotWaitFor) {
  Stream awaited = makeStream();
  Gate &stopped = makeGate(threads);
  Gate &gate = makeGate();
  enqueue(awaited, [&] { stopped.wait(); });
  launchOnAllThreads(makeStream(), [&] { stopped.open(), gate.wait(); });
  EXPECT_OK(awaited.synchronize());
}

TEST_F(CPU, WaiterStopsAtItsEvent) {
  Stream stream = makeStream();
  Gate &gate = makeGate();
  launch(stream, 1, [](int64_t) {});
  Event event = record(stream);
  launch(stream, 1, [&](int64_t) { gate.wait(); });
  EXPECT_OK(event.synchronize());
}

TEST_F(CPU, TinyKernelRunsInlineOnlyOnAnIdleStream) {
  Stream stream = makeStream();
  std::thread::id ranOn;
  auto tiny = [&](int64_t) { ranOn = std::this_thread::get_id(); };
  launch(stream, 1, tiny, /*work=*/10);
  EXPECT_EQ(std::exchange(ranOn, {}), std::this_thread::get_id());

  Gate &gate = hold(stream);
  launch(stream, 1, tiny, /*work=*/10);
  EXPECT_EQ(ranOn, std::thread::id());
  gate.open();
  EXPECT_OK(stream.synchronize());
  EXPECT_NE(ranOn, std::thread::id());
}

TEST_F(CPU, ThreadWithASmallStackRunsNoTile) {
  std::function<void()> body = [&] {
    Stream stream = makeStream();
    auto tile = [host = std::this_thread::get_id()](int64_t) {
      EXPECT_NE(std::this_thread::get_id(), host);
    };
    launch(stream, 1, tile, /*work=*/10);
    launch(stream, 1000, tile);
    EXPECT_OK(stream.synchronize());
  };
  if (SLUICE_SANITIZED)
    GTEST_SKIP() << "sanitizers enlarge a thread's stack";
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 256 << 10);
  auto run = [](void *function) -> void * {
    (*static_cast<std::function<void()> *>(function))();
    return nullptr;
  };
  pthread_t thread;
  ASSERT_EQ(pthread_create(&thread, &attributes, run, &body), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

/// A field of a thread's status file.
static std::string readStatus(const std::filesystem::path &thread,
                              const std::string &field) {
  std::ifstream file(thread / "status");
  for (std::string line; std::getline(file, line);)
    if (line.starts_with(field + ":\t"))
      return line.substr(field.size() + 2);
  return "";
}

/// Whether the threads are all asleep, and none is woken for a while. A thread
/// that spins or polls never passes, and a slow machine only needs more tries.
static bool staysAsleep(const std::vector<std::filesystem::path> &threads) {
  auto observe = [&] {
    std::string switches;
    for (const std::filesystem::path &thread : threads) {
      if (!readStatus(thread, "State").starts_with('S'))
        return std::string();
      switches += readStatus(thread, "voluntary_ctxt_switches") + ' ';
    }
    return switches;
  };
  std::string before = observe();
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  return !before.empty() && observe() == before;
}

TEST_F(CPU, IdleWorkersSleep) {
  Stream stream = makeStream();
  for (int round = 0; round < 2; ++round) {
    launchOnAllThreads(stream);
    EXPECT_OK(stream.synchronize());
    std::vector<std::filesystem::path> workers;
    ASSERT_TRUE(eventually([&] {
      workers.clear();
      for (const auto &thread :
           std::filesystem::directory_iterator("/proc/self/task"))
        if (std::string name = readStatus(thread, "Name");
            name == "sluice-worker" || name == "sluice-reserve")
          workers.push_back(thread);
      return std::ssize(workers) == threads;
    }));
    EXPECT_TRUE(eventually([&] { return staysAsleep(workers); }));
  }
}

static int32_t increment(const void *arguments, int64_t tile, SluiceFault *) {
  if (tile == 0)
    ++**static_cast<int64_t *const *>(arguments);
  return 0;
}
static const SluiceKernel kIncrement = makeKernel(increment);

TEST_F(CPU, ProducerIsHeldBack) {
  constexpr int64_t kLaunches = 100000;
  Stream stream = makeStream();
  Gate &gate = hold(stream);
  int64_t count = 0;
  int64_t *argument = &count;
  std::atomic<int64_t> enqueued = 0;
  std::atomic<pid_t> id = 0;
  std::jthread producer([&] {
    id = gettid();
    for (; enqueued < kLaunches; ++enqueued)
      ASSERT_OK(stream.launch(program, makeLaunch(kIncrement, argument)));
  });
  EXPECT_TRUE(eventually([&] {
    return enqueued == kLaunches ||
           (enqueued > 1000 &&
            staysAsleep({"/proc/self/task/" + std::to_string(id)}));
  }));
  EXPECT_LT(enqueued, kLaunches);
  EXPECT_FALSE(take(stream.query()));
  gate.open();
  producer.join();
  EXPECT_OK(stream.synchronize());
  EXPECT_EQ(count, kLaunches);
}

TEST_F(CPU, ProducerOfLargeBlocksIsHeldBack) {
  constexpr int64_t kSize = 256 << 20;
  Stream stream = makeStream();
  Allocator host = Allocator::getHost();
  EXPECT_OK(host.emptyCache());
  host.resetPeaks();
  Gate &gate = hold(stream);
  std::atomic<pid_t> id = 0;
  std::jthread producer([&] {
    id = gettid();
    for (int i = 0; i < 8; ++i)
      EXPECT_OK(stream.fill(take(host.allocate(kSize)).at(), 0, 1, 1));
  });
  EXPECT_TRUE(eventually([&] {
    return id != 0 && staysAsleep({"/proc/self/task/" + std::to_string(id)});
  }));
  gate.open();
  producer.join();
  EXPECT_LE(host.getStatistics().peakBytesReserved, 4u * kSize);
}

TEST_F(CPU, LargeBuffersStartAtDifferentOffsetsInAPage) {
  std::vector<Buffer> buffers;
  std::set<uintptr_t> offsets;
  EXPECT_OK(Allocator::get(device).emptyCache());
  for (int size : {1 << 20, 1 << 20, 1 << 20, 8 << 20, 8 << 20, 8 << 20}) {
    buffers.push_back(take(Allocator::get(device).allocate(size)));
    offsets.insert(reinterpret_cast<uintptr_t>(buffers.back().data()) % 4096);
  }
  EXPECT_EQ(offsets.size(), buffers.size());
}

TEST_F(CPU, WarmCallTakesNothingFromTheHeap) {
  int64_t count = 0;
  int64_t *argument = &count;
  auto runCall = [&] {
    Call call(program, device);
    SluiceCall *c = call.getHandle();
    SluiceStream *main = nullptr;
    SluiceStream *side = nullptr;
    SluiceEvent *event = nullptr;
    std::array<void *, 2> memory{};
    sluice_cpu_stream_current(c, nullptr, device.getHandle(), &main);
    sluice_cpu_stream_create(c, nullptr, device.getHandle(), -1, 0, &side);
    sluice_cpu_event_create(c, nullptr, 0, &event);
    sluice_cpu_alloc(c, nullptr, main, 1 << 20, &memory[0]);
    sluice_cpu_host_alloc(c, nullptr, 100, &memory[1]);
    sluice_cpu_scope_enter_stream(c, nullptr, side);
    // Inline, queued on one thread, and spread over all.
    for (auto [tiles, work] : {std::pair{1, 1}, {1, -1}, {64, -1}}) {
      SluiceLaunch launch = makeLaunch(kIncrement, argument, tiles);
      launch.work = work;
      launch.allocations = memory.data();
      launch.allocationCount = memory.size();
      sluice_cpu_launch(c, nullptr, main, &launch);
      sluice_cpu_event_record(c, nullptr, event, main);
      sluice_cpu_stream_wait_event(c, nullptr, side, event);
      sluice_cpu_launch(c, nullptr, side, &launch);
      sluice_cpu_fill(c, nullptr, side, memory[0], memory[0], 0, 1, 1 << 18);
      sluice_cpu_stream_wait_stream(c, nullptr, main, side);
    }
    sluice_cpu_dealloc(c, nullptr, main, memory[0]);
    sluice_cpu_stream_synchronize(c, nullptr, main);
    sluice_cpu_stream_synchronize(c, nullptr, side);
    return call.finish().ok();
  };
  // A thread that has not started yet would allocate when it does.
  Stream stream = makeStream();
  launchOnAllThreads(stream);
  enqueueCounter(stream);
  ASSERT_OK(stream.synchronize());
  constexpr int kCalls = 2 * Stream::kPoolSize;
  for (int i = 0; i < kCalls; ++i)
    ASSERT_TRUE(runCall());

  uint64_t before = countHeapAllocations();
  bool succeeded = true;
  for (int i = 0; i < kCalls; ++i)
    succeeded &= runCall();
  EXPECT_EQ(countHeapAllocations() - before, 0u);
  EXPECT_TRUE(succeeded);
  EXPECT_EQ(count, 2 * kCalls * 6);

  before = countHeapAllocations();
  EXPECT_THAT(Device::get("abacus"), FailsWith("unknown"));
  EXPECT_GT(countHeapAllocations(), before) << "the counter sees nothing";
}
