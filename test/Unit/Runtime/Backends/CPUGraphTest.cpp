//===- CPUGraphTest.cpp - The CPU device's task graphs --------------------===//
//
// CTest runs these with several values of SLUICE_NUM_THREADS.
//
//===----------------------------------------------------------------------===//

#include "AllocationCounter.h"
#include "Runtime/Harness/Replayed.h"
#include "sluice/Runtime/Threads.h"

#include <numeric>

using namespace sluice;
using namespace sluice::runtime;

namespace {
class CPUGraph : public RuntimeTest {
protected:
  using Body = std::function<void()>;

  /// `body` must outlive the work.
  static void add(ReplayedCall &call, Stream stream, const Body &body,
                  int64_t tiles = 1, int64_t work = kUnknownWork) {
    static const SluiceKernel kernel =
        makeKernel([](const void *arguments, int64_t, SluiceFault *) {
          (**static_cast<const Body *const *>(arguments))();
          return 0;
        });
    const Body *pointer = &body;
    SluiceLaunch launch = makeLaunch(kernel, pointer, tiles);
    launch.work = work;
    call.launch(stream, launch);
  }

  /// Runs `pass` until it is replayed.
  void untilReplayed(const std::function<void()> &pass) {
    ReplayCounts counts;
    for (int i = 0; i <= kWarmUpPasses; ++i)
      pass();
    EXPECT_EQ(counts.replays(), 1);
  }

  const int32_t threads = take(getNumThreads());
  Stream stream = makeStream();
};
} // namespace

TEST_F(CPUGraph, BranchesAndTilesRunAtTheSameTime) {
  untilReplayed([&] {
    Gate branches(threads), tiles(threads);
    Body branch = [&] { branches.openAndWait(); };
    Body tile = [&] { tiles.openAndWait(); };
    ReplayedCall call(program, stream);
    std::vector<Stream> sides;
    for (int i = 0; i < std::min(threads, 31); ++i)
      add(call, sides.emplace_back(call.fork(stream)), branch);
    branches.open(threads - static_cast<int>(sides.size()));
    for (Stream side : sides)
      call.wait(stream, side);
    add(call, stream, tile, threads);
    EXPECT_OK(call.finish());
    EXPECT_OK(stream.synchronize());
  });
}

TEST_F(CPUGraph, EachBranchLinesUpWithItsOwnPriority) {
  untilReplayed([&] {
    // All threads but one are kept away, so the order of running is the line's.
    Gate arrived(threads - 1), released;
    Stream blocker = makeStream(-3);
    launch(blocker, threads - 1,
           [&](int64_t) { arrived.open(), released.wait(); });
    arrived.wait();

    Gate inRoot, mayLeaveRoot;
    std::vector<int> order;
    Body root = [&] { inRoot.open(), mayLeaveRoot.wait(); };
    Body ordinary = [&] { order.push_back(0); };
    Body urgent = [&] { order.push_back(-2); };
    ReplayedCall call(program, stream);
    add(call, stream, root);
    Stream side = call.fork(stream, -2);
    add(call, stream, ordinary);
    add(call, side, urgent);
    call.wait(stream, side);
    EXPECT_OK(call.finish());

    inRoot.wait();
    Stream outside = makeStream(-1);
    launch(outside, 1, [&](int64_t) { order.push_back(-1); });
    mayLeaveRoot.open();
    EXPECT_OK(stream.synchronize());
    EXPECT_OK(outside.synchronize());
    released.open();
    EXPECT_OK(blocker.synchronize());
    EXPECT_EQ(order, (std::vector{-2, -1, 0}));
  });
}

TEST_F(CPUGraph, ACopyMayComeToOverlapItself) {
  constexpr int64_t kCount = 100000;
  std::vector<uint32_t> words(2 * kCount), expected;
  ReplayCounts counts;
  for (int64_t offset : {kCount, kCount, kCount, int64_t{1}}) {
    std::iota(words.begin(), words.end(), 0);
    expected = words;
    std::copy_n(words.begin(), kCount, expected.begin() + offset);
    ReplayedCall call(program, stream);
    call.copy(stream, words.data(), words.data(), kCount, offset);
    EXPECT_OK(call.finish());
    EXPECT_OK(stream.synchronize());
    EXPECT_TRUE(words == expected) << offset;
  }
  EXPECT_EQ(counts.updates(), 1);
}

TEST_F(CPUGraph, AWarmReplayTakesNothingFromTheHeap) {
  int runs = 0;
  std::array<Body, 2> bodies = {[&] { ++runs; }, [&] { --runs; }};
  auto pass = [&](int which, int64_t work) {
    ReplayedCall call(program, stream);
    void *temporary = call.allocate(stream, 8);
    for (int i = 0; i < 500; ++i)
      add(call, stream, bodies[which], 1, work);
    call.free(stream, temporary);
    return call.finish().ok() && stream.synchronize().ok();
  };
  for (int64_t work : {int64_t{1}, kUnknownWork}) {
    for (int i = 0; i < 6; ++i)
      ASSERT_TRUE(pass(i % 2, work));
    ReplayCounts counts;
    uint64_t before = countHeapAllocations();
    bool succeeded = true;
    for (int which : {0, 0, 1})
      succeeded &= pass(which, work);
    EXPECT_EQ(countHeapAllocations(), before);
    EXPECT_TRUE(succeeded);
    EXPECT_EQ(counts.replays(), 3);
    EXPECT_EQ(std::exchange(runs, 0), 500);
  }
}
