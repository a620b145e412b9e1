//===- LaunchTest.cpp - Kernels on device memory --------------------------===//

#include "Runtime/Conformance/Suite.h"

#include <numeric>

using namespace sluice;
using namespace sluice::runtime;

CONFORMANCE_SUITE_OF(Launches, ConformanceTestWith<Capability::Kernel>);

TEST_P(Launches, RunEachBlockOnce) {
  Stream stream = makeStream();
  // The last grid is larger than Vulkan guarantees.
  for (int count : {1, 97, 70001}) {
    Buffer buffer = makeWords(stream, count, 100);
    EXPECT_OK(accumulate(stream, buffer, 20));
    Words expected(count);
    std::iota(expected.begin(), expected.end(), 120);
    EXPECT_TRUE(downloadWords(stream, buffer) == expected) << count;
  }
}

TEST_P(Launches, TakeAViewAtAnyOffset) {
  Stream stream = makeStream();
  for (int first : {1, 67, 100}) {
    Buffer buffer = makeWords(stream, 100, 0);
    EXPECT_OK(accumulate(stream, buffer, 1, first));
    Words expected(100);
    std::iota(expected.begin() + first, expected.end(), 1);
    EXPECT_EQ(downloadWords(stream, buffer), expected);
  }
}

TEST_P(Launches, SeeEachOthersWritesWhateverThePriority) {
  Stream stream = makeStream();
  Buffer buffer = makeWords(stream, 2, 0);
  for (int step = 0; step < 100; ++step) {
    Stream next = take(Stream::getFromPool(device, -(step / 3 % 4)));
    EXPECT_OK(next.wait(std::exchange(stream, next)));
    EXPECT_OK(accumulate(stream, buffer, step));
    EXPECT_OK(accumulate(stream, buffer, 1));
  }
  EXPECT_EQ(downloadWords(stream, buffer), (Words{5050, 5250}));
}

TEST_P(Launches, FinishWhenOnlyPolled) {
  Stream stream = makeStream();
  Buffer buffer = makeWords(stream, 1, 1);
  uint32_t result = 0;
  EXPECT_OK(accumulate(stream, buffer, 2));
  EXPECT_OK(stream.copy(buffer.at(), {nullptr, &result}, sizeof(result),
                        SLUICE_COPY_FROM_DEVICE));
  ASSERT_TRUE(eventually([&] { return take(stream.query()); }));
  EXPECT_EQ(result, 3u);
}

TEST_P(Launches, FaultReachesEveryWaiterAndTheStreamRecovers) {
  REQUIRES(Faults);
  Stream stream = makeStream();
  Stream waiter = makeStream();
  Buffer buffer = makeWords(stream, 100, 0);
  Gate &gate = hold(stream);
  EXPECT_OK(accumulate(stream, buffer, 1, /*first=*/0, /*faultAt=*/57));
  std::atomic<int> &runs = enqueueCounter(stream);
  Event event = record(stream);
  EXPECT_OK(waiter.wait(event));
  gate.open();
  for (const Status &status :
       {event.synchronize(), waiter.synchronize(), stream.synchronize()})
    EXPECT_THAT(status, FailsWith("refused word 57"));
  EXPECT_EQ(runs, 0);

  buffer = makeWords(stream, 2, 0);
  EXPECT_OK(accumulate(stream, buffer, 1));
  EXPECT_EQ(downloadWords(stream, buffer), (Words{1, 2}));
}
