//===- ReplayTest.cpp - Recorded work -------------------------------------===//
//
// The results are the same with graphs and without, so most of these tests run
// on every device. Only the counts of replays differ.
//
//===----------------------------------------------------------------------===//

#include "Runtime/Conformance/Suite.h"
#include "Runtime/Harness/Replayed.h"
#include "sluice/Runtime/SyncDebug.h"

#include <thread>

using namespace sluice;
using namespace sluice::runtime;

namespace {
class ReplayTest : public ConformanceTest {
protected:
  static constexpr int kPasses = 6;

  bool hasGraphs() { return explainLack(device, Capability::Graphs).empty(); }
  /// Checks the replays so far, if `passes` had the same shape.
  void expectReplays(int passes) {
    EXPECT_EQ(counts.replays(), hasGraphs() ? passes - kWarmUpPasses : 0);
  }

  /// Returns fresh memory with the words of `input`, and then as many `value`s.
  Buffer extend(Stream stream, const Buffer &input, uint32_t value) {
    auto count = static_cast<int64_t>(input.size() / 4);
    ReplayedCall call(program, stream);
    void *temporary = call.allocate(stream, count);
    void *result = call.allocate(stream, 2 * count);
    call.fill(stream, temporary, value, count);
    call.copy(stream, input.data(), result, count);
    call.copy(stream, temporary, result, count, /*targetOffset=*/count);
    call.free(stream, temporary);
    return take(call.finishWith(result));
  }
  static Words join(int64_t count, uint32_t first, uint32_t second) {
    Words words(count, first);
    words.resize(2 * count, second);
    return words;
  }
  void addTo(ReplayedCall &call, Stream stream, const Buffer &buffer,
             int64_t addend, int64_t faultAt = kNever) {
    AccumulateArguments arguments{
        {buffer.data(), 0, static_cast<int64_t>(buffer.size() / 4)},
        addend,
        faultAt};
    call.launch(stream, describeAccumulate(device, arguments));
  }
  size_t getBytesInUse() {
    return Allocator::get(device).getStatistics().bytesInUse;
  }

  ReplayCounts counts;
};
} // namespace

CONFORMANCE_SUITE_OF(Replay, ReplayTest);

TEST_P(Replay, TakesNewArgumentsAndReturnsFreshMemory) {
  Stream stream = makeStream();
  size_t before = getBytesInUse();
  {
    std::vector<Buffer> inputs, results;
    for (uint32_t pass = 0; pass < kPasses; ++pass) {
      inputs.push_back(makeWords(stream, 3, pass));
      results.push_back(extend(stream, inputs.back(), 100 + pass));
      EXPECT_OK(stream.synchronize());
    }
    for (uint32_t pass = 0; pass < kPasses; ++pass)
      EXPECT_EQ(downloadWords(stream, results[pass]),
                join(3, pass, 100 + pass));
  }
  expectReplays(kPasses);
  EXPECT_EQ(counts.graphs(), hasGraphs());
  EXPECT_EQ(getBytesInUse(), before);
}

TEST_P(Replay, LeavesPendingCallsTheirArguments) {
  Stream stream = makeStream();
  Buffer input = makeWords(stream, 3, 7);
  Gate &gate = hold(stream);
  std::vector<Buffer> results(3 * kPasses);
  for (uint32_t pass = 0; pass < results.size(); ++pass)
    results[pass] = extend(stream, input, pass);
  gate.open();
  for (uint32_t pass = 0; pass < results.size(); ++pass)
    EXPECT_EQ(downloadWords(stream, results[pass]), join(3, 7, pass));
  EXPECT_EQ(counts.replays() != 0, hasGraphs());
}

TEST_P(Replay, UpdatesNothingOnceArgumentsRepeat) {
  REQUIRES(Graphs);
  Stream stream = makeStream();
  Buffer input = makeWords(stream, 3, 7);
  for (int pass = 0; pass < kPasses; ++pass)
    EXPECT_EQ(downloadWords(stream, extend(stream, input, 1)), join(3, 7, 1));
  expectReplays(kPasses);
  EXPECT_EQ(counts.updates(), 0);
}

TEST_P(Replay, KeepsTheOrderBetweenStreams) {
  Stream stream = makeStream();
  constexpr int64_t kCount = 50000;
  Buffer output = makeWords(stream, 2 * kCount, 0);
  for (uint32_t pass = 0; pass < kPasses; ++pass) {
    ReplayedCall call(program, stream);
    void *first = call.allocate(stream, kCount);
    call.fill(stream, first, pass, kCount);
    Stream left = call.fork(stream), right = call.fork(stream);
    void *second = call.allocate(right, kCount);
    call.fill(right, second, 10 + pass, kCount);
    call.copy(right, first, output.data(), kCount);
    call.wait(left, right);
    // `left` has yet to read it, so it must not come back as `third`.
    call.copy(left, second, output.data(), kCount, /*targetOffset=*/kCount);
    call.free(right, second);
    void *third = call.allocate(right, kCount);
    call.fill(right, third, 99, kCount);
    call.wait(stream, left);
    call.wait(stream, right);
    EXPECT_OK(call.finish());
    EXPECT_TRUE(downloadWords(stream, output) == join(kCount, pass, 10 + pass));
    EXPECT_TRUE(pass == 0 || !hasGraphs() || second != third);
  }
  expectReplays(kPasses);
}

TEST_P(Replay, ReusesTemporariesWithinACall) {
  Stream stream = makeStream();
  Buffer output = makeWords(stream, 64, 0);
  size_t before = getBytesInUse();
  Allocator::get(device).resetPeaks();
  for (uint32_t pass = 0; pass < kPasses; ++pass) {
    ReplayedCall call(program, stream);
    Words expected;
    for (uint32_t word = 0; word < 64; ++word) {
      void *temporary = call.allocate(stream, 64);
      call.fill(stream, temporary, expected.emplace_back(pass + word), 64);
      call.copy(stream, temporary, output.data(), 1, word);
      call.free(stream, temporary);
    }
    EXPECT_OK(call.finish());
    EXPECT_EQ(downloadWords(stream, output), expected);
  }
  expectReplays(kPasses);
  EXPECT_EQ(Allocator::get(device).getStatistics().peakBytesInUse,
            before + 256);
}

TEST_P(Replay, KeepsTemporariesFromOthersUntilItIsDone) {
  Stream stream = makeStream(), other = makeStream();
  for (int pass = 0; pass < kPasses; ++pass) {
    Gate &gate = hold(stream);
    ReplayedCall call(program, stream);
    void *temporary = call.allocate(stream, 1000);
    call.fill(stream, temporary, 1, 1000);
    call.fill(stream, temporary, 2, 1000);
    call.free(stream, temporary);
    EXPECT_OK(call.finish());
    EXPECT_NE(allocate(4000, other).data(), temporary);
    gate.open();
    EXPECT_OK(stream.synchronize());
  }
  expectReplays(kPasses);
}

TEST_P(Replay, KeepsABoundedNumberOfSizes) {
  Stream stream = makeStream();
  auto run = [&](int64_t count) {
    Buffer result = extend(stream, makeWords(stream, count, 5), 6);
    EXPECT_EQ(downloadWords(stream, result), join(count, 5, 6));
  };
  run(1);
  for (int pass = 0; pass < 3; ++pass)
    for (int64_t count : {2, 3})
      run(count);
  EXPECT_EQ(counts.graphs(), hasGraphs() ? 2 : 0);
  EXPECT_EQ(counts.replays(), hasGraphs() ? 4 : 0);

  for (int64_t count = 4; count < 28; ++count)
    for (int pass = 0; pass < 2; ++pass)
      run(count);
  EXPECT_EQ(counts.graphs(), hasGraphs() ? 16 : 0);
  // The size that now repeats pushes out one that no longer does.
  for (int pass = 0; pass < 200 && counts.graphs() == 16; ++pass)
    run(28);
  EXPECT_EQ(counts.graphs(), hasGraphs() ? 17 : 0);
}

TEST_P(Replay, SurvivesAnEmptiedCache) {
  Stream stream = makeStream();
  for (uint32_t pass = 0; pass < kPasses; ++pass) {
    EXPECT_EQ(
        downloadWords(stream, extend(stream, makeWords(stream, 3, 1), pass)),
        join(3, 1, pass));
    EXPECT_OK(Allocator::get(device).emptyCache());
  }
  expectReplays(kPasses);
}

TEST_P(Replay, DoesNotTieStreamsToEachOther) {
  Stream stuck = makeStream(), free = makeStream();
  Buffer input = makeWords(stuck, 3, 1);
  EXPECT_OK(stuck.synchronize());
  for (int pass = 0; pass < kWarmUpPasses; ++pass)
    extend(stuck, input, 0);
  Gate &gate = hold(stuck);
  Buffer late = extend(stuck, input, 2);
  EXPECT_EQ(downloadWords(free, extend(free, input, 3)), join(3, 1, 3));
  gate.open();
  EXPECT_EQ(downloadWords(stuck, late), join(3, 1, 2));
  expectReplays(kWarmUpPasses + 2);
}

TEST_P(Replay, ServesManyThreads) {
  Stream shared = makeStream();
  std::vector<std::jthread> threads(4);
  for (uint32_t thread = 0; thread < threads.size(); ++thread) {
    threads[thread] = std::jthread([&, thread] {
      Stream stream = thread < 2 ? shared : makeStream(-int64_t{thread % 2});
      Buffer input = makeWords(stream, 3, thread);
      for (uint32_t pass = 0; pass < 20; ++pass)
        EXPECT_EQ(downloadWords(stream, extend(stream, input, pass)),
                  join(3, thread, pass));
    });
  }
  threads.clear();
  EXPECT_EQ(counts.replays() != 0, hasGraphs());
}

TEST_P(Replay, LeavesOtherSequencesToTheOrdinaryWay) {
  Stream stream = makeStream(), side = makeStream();
  Buffer buffer = makeWords(stream, 2, 0);
  EXPECT_OK(stream.synchronize());
  for (uint32_t pass = 0; pass < kPasses; ++pass) {
    ReplayedCall unjoined(program, stream, /*site=*/0);
    unjoined.fill(side, buffer.data(), 1, 2);
    unjoined.fill(side, buffer.data(), pass, 1);
    EXPECT_OK(unjoined.finish());
    EXPECT_EQ(downloadWords(side, buffer), (Words{pass, 1}));

    Words seen(2);
    ReplayedCall observed(program, stream, /*site=*/1);
    observed.fill(stream, buffer.data(), 2, 2);
    observed.fill(stream, buffer.data(), pass, 1);
    observed.run(sluice_plugin_copy, stream.getHandle(), buffer.data(),
                 buffer.data(), nullptr, seen.data(), 8,
                 SLUICE_COPY_FROM_DEVICE);
    observed.run(sluice_plugin_stream_synchronize, stream.getHandle());
    EXPECT_EQ(seen, (Words{pass, 2}));
    EXPECT_OK(observed.finish());
  }
  EXPECT_EQ(counts.graphs(), 0);
}

TEST_P(Replay, ReportsBadRequestsAfterTheWorkBeforeThem) {
  Stream stream = makeStream();
  Buffer buffer = makeWords(stream, 1, 0);
  size_t before = getBytesInUse();
  for (uint32_t pass = 0; pass < kPasses; ++pass) {
    ReplayedCall call(program, stream);
    void *temporary = call.allocate(stream, 1);
    call.fill(stream, buffer.data(), pass, 1);
    call.free(stream, temporary);
    call.location = "a.mlir:7:3";
    if (pass % 2 == 0)
      call.free(stream, temporary);
    call.fill(stream, temporary, 1, 1);
    EXPECT_THAT(call.finish(),
                FailsWith(pass % 2 == 0
                              ? "a.mlir:7:3: cannot free memory"
                              : "a.mlir:7:3: the work uses memory that has"));
    EXPECT_EQ(downloadWords(stream, buffer), Words{pass});
  }
  EXPECT_EQ(getBytesInUse(), before);
}

TEST_P(Replay, NeverSynchronizes) {
  Stream stream = makeStream();
  Buffer input = makeWords(stream, 3, 1);
  Gate &gate = hold(stream);
  setSyncDebugMode(SyncDebugMode::Error);
  for (int pass = 0; pass < kPasses; ++pass)
    EXPECT_NO_THROW(extend(stream, input, 2));
  setSyncDebugMode(SyncDebugMode::Default);
  gate.open();
  expectReplays(kPasses);
}

TEST_P(Replay, RunsKernelsWithNewScalars) {
  REQUIRES(Kernel);
  Stream stream = makeStream();
  // The second grid is larger than Vulkan guarantees.
  std::array buffers = {makeWords(stream, 2, 0), makeWords(stream, 66000, 0)};
  uint32_t sum = 0;
  {
    Program brief;
    for (uint32_t pass = 0; pass < kPasses; ++pass) {
      ReplayedCall call(brief, stream);
      Stream side = call.fork(stream);
      addTo(call, side, buffers[1], 1);
      for (int launch = 0; launch < 150; ++launch, sum += pass)
        addTo(call, stream, buffers[0], pass);
      call.wait(stream, side);
      EXPECT_OK(call.finish());
    }
  }
  EXPECT_EQ(downloadWords(stream, buffers[0]),
            (Words{sum, sum + kPasses * 150}));
  EXPECT_EQ(downloadWords(stream, buffers[1]).back(), kPasses * 66000);
  expectReplays(kPasses);
}

TEST_P(Replay, GivesAFaultToItsOwnCallAndRecovers) {
  REQUIRES(Kernel);
  REQUIRES(Faults);
  Stream stream = makeStream();
  auto run = [&](const Buffer &buffer, int64_t faultAt) {
    ReplayedCall call(program, stream);
    Stream side = call.fork(stream);
    addTo(call, side, buffer, 1, faultAt);
    call.wait(stream, side);
    addTo(call, stream, buffer, 1);
    EXPECT_OK(call.finish());
  };
  Buffer buffer = makeWords(stream, 4, 0);
  for (int pass = 0; pass < kWarmUpPasses; ++pass)
    run(buffer, kNever);

  Gate &gate = hold(stream);
  run(buffer, kNever);
  Event before = record(stream);
  run(buffer, 3);
  std::atomic<int> &skipped = enqueueCounter(stream);
  gate.open();
  EXPECT_THAT(record(stream).synchronize(), FailsWith("refused word 3"));
  EXPECT_OK(before.synchronize());
  EXPECT_THAT(stream.synchronize(), FailsWith("refused word 3"));
  EXPECT_EQ(skipped, 0);

  EXPECT_OK(stream.fill(buffer.at(), 0, 4, 4));
  run(buffer, kNever);
  EXPECT_EQ(downloadWords(stream, buffer), (Words{2, 4, 6, 8}));
  expectReplays(kWarmUpPasses + 3);
}
