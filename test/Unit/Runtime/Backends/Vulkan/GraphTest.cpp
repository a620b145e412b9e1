//===- GraphTest.cpp - Reusable command buffers ---------------------------===//

#include "Runtime/Backends/Vulkan/VulkanTest.h"
#include "Runtime/Harness/Replayed.h"

using namespace sluice;
using namespace sluice::runtime;

namespace {
struct AddArguments {
  SluiceBufferArgument x, y;
  int64_t count, addend;
};
} // namespace

/// y = x + addend, for one element.
static void addOne(ReplayedCall &call, Stream stream, const Buffer &x,
                   const Buffer &y, int64_t addend) {
  AddArguments arguments{{x.data(), 0, 1}, {y.data(), 0, 1}, 1, addend};
  call.launch(stream, makeLaunch(kAdd, arguments));
}

using VulkanGraph = VulkanTest;

TEST_F(VulkanGraph, IsOrderedWithTheWorkAroundItInOneBatch) {
  Stream stream = open();
  Buffer a = upload(stream, {0}), b = upload(stream, {0});
  ReplayCounts counts;
  // More values than are kept, and all pending at once.
  Gate &gate = hold(stream);
  int32_t sum = 0;
  for (int32_t pass = 0; pass < 20; ++pass) {
    ReplayedCall call(program, stream);
    addOne(call, stream, a, b, pass % 7);
    call.copy(stream, b.data(), a.data(), 1);
    EXPECT_OK(call.finish());
    sum += pass % 7;
    if (pass % 3 == 0) {
      EXPECT_OK(increment(stream, a));
      ++sum;
    }
  }
  gate.open();
  EXPECT_EQ(read(stream, a), Ints{sum});
  EXPECT_EQ(counts.replays(), 20 - kWarmUpPasses);
}

VULKAN_PROCESS_TEST(RecordsAgainOnlyWhatHasNewValues) {
  static std::atomic<int> dispatches = 0;
  INTERCEPT(vkCmdDispatch, [](auto real, auto... arguments) {
    ++dispatches;
    real(arguments...);
  });
  Stream stream = open();
  Buffer counter = upload(stream, {0});
  std::array outputs = {upload(stream, {0}), upload(stream, {0})};
  std::vector<int> recorded;
  for (int pass = 0; pass < 6; ++pass) {
    ReplayedCall call(program, stream);
    for (int i = 0; i < 64; ++i)
      addOne(call, stream, counter, counter, 1);
    addOne(call, stream, counter, outputs[pass % 2], 0);
    EXPECT_OK(call.finish());
    EXPECT_EQ(read(stream, outputs[pass % 2]), Ints{64 * (pass + 1)});
    recorded.push_back(dispatches.exchange(0));
  }
  EXPECT_EQ(recorded, (std::vector{65, 65, 65, 1, 0, 0}));
}

VULKAN_PROCESS_TEST(NeedsNoBarrierBetweenBranches) {
  static std::atomic<int> barriers = 0;
  INTERCEPT(vkCmdPipelineBarrier, [](auto real, auto... arguments) {
    ++barriers;
    real(arguments...);
  });
  Stream stream = open();
  std::array counters = {upload(stream, {0}), upload(stream, {0})};
  for (int pass = 0; pass <= kWarmUpPasses; ++pass) {
    EXPECT_OK(device.synchronize());
    barriers = 0;
    ReplayedCall call(program, stream);
    std::array streams = {stream, call.fork(stream)};
    for (int branch = 0; branch < 2; ++branch)
      for (int i = 0; i < 5; ++i)
        addOne(call, streams[branch], counters[branch], counters[branch], 1);
    call.wait(stream, streams[1]);
    EXPECT_OK(call.finish());
  }
  EXPECT_OK(stream.synchronize());
  // One ends the submission.
  EXPECT_EQ(barriers, 4 + 1);
  for (const Buffer &counter : counters)
    EXPECT_EQ(read(stream, counter), Ints{15});
}
