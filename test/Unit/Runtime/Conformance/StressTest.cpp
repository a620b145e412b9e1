//===- StressTest.cpp - Random work from many threads ---------------------===//
//
// Each thread moves numbers between buffers on streams that all threads share,
// with the waits that this needs and no others, and keeps its own model of what
// each buffer holds. Buffers are freed while work on them is pending.
//
//===----------------------------------------------------------------------===//

#include "Runtime/Conformance/Suite.h"

#include <random>
#include <thread>

using namespace sluice;
using namespace sluice::runtime;

namespace {
struct Value {
  Buffer buffer;
  uint8_t expected;
  /// The stream of the last work on the buffer.
  Stream last;
};

class StressTest : public ConformanceTest {
protected:
  void run(uint32_t seed, const std::vector<Stream> &streams);
};
} // namespace

void StressTest::run(uint32_t seed, const std::vector<Stream> &streams) {
  constexpr int kSteps = 1500;
  // The last size is copied and filled by several threads.
  constexpr std::array<int64_t, 3> kSizes = {64, 5000, 140000};
  SCOPED_TRACE(testing::Message() << "seed " << seed);
  std::mt19937 random(seed);
  std::vector<Value> values;
  Event event = take(Event::create());

  for (int step = 0; step < kSteps && !HasFailure(); ++step) {
    Stream stream = streams[random() % streams.size()];
    if (values.size() < 4) {
      Value &value = values.emplace_back(
          Value{allocate(kSizes[random() % kSizes.size()], stream),
                static_cast<uint8_t>(random()), stream});
      EXPECT_OK(stream.fill(value.buffer.at(), value.expected, 1,
                            value.buffer.size()));
      continue;
    }

    std::swap(values[random() % values.size()], values.back());
    Value &value = values.back();
    switch (random() % 8) {
    case 0:
      EXPECT_OK(record(value.last, SLUICE_EVENT_BLOCKING).synchronize());
      break;
    case 1:
      EXPECT_OK(event.record(value.last));
      EXPECT_TRUE(eventually([&] { return take(event.query()); }));
      break;
    case 2:
    case 3:
      EXPECT_OK(event.record(value.last));
      EXPECT_OK(stream.wait(event));
      break;
    default:
      EXPECT_OK(stream.wait(value.last));
    }
    value.last = stream;

    auto size = static_cast<int64_t>(value.buffer.size());
    switch (random() % 8) {
    case 0:
      EXPECT_TRUE(download(stream, value.buffer) ==
                  std::vector(size, value.expected));
      break;
    case 1:
      values.pop_back();
      break;
    case 2:
      enqueueCounter(stream);
      break;
    default: {
      Buffer copy = allocate(size, stream);
      EXPECT_OK(stream.copy(value.buffer.at(), copy.at(), size,
                            SLUICE_COPY_FROM_DEVICE | SLUICE_COPY_TO_DEVICE));
      // The first byte of the old buffer is spoilt, and then it is freed.
      EXPECT_OK(stream.fill(value.buffer.at(), ~value.expected, 1, 1));
      value.buffer = std::move(copy);
    }
    }
  }
  for (const Value &value : values)
    EXPECT_TRUE(download(value.last, value.buffer) ==
                std::vector(value.buffer.size(), value.expected));
}

CONFORMANCE_SUITE_OF(Stress, StressTest);

TEST_P(Stress, RandomWorkGivesTheModelsResults) {
  std::vector<Stream> streams = {take(Stream::getDefault(device))};
  for (int priority : {0, 0, 0, -1, -3})
    streams.push_back(makeStream(priority));

  // The seed is 0 unless --gtest_random_seed says otherwise.
  uint32_t seed = 100 * GTEST_FLAG_GET(random_seed);
  std::deque<std::jthread> threads;
  for (uint32_t i = 0; i < 4; ++i)
    threads.emplace_back([&, i] { run(seed + i, streams); });
  threads.clear();
  EXPECT_OK(device.synchronize());
  EXPECT_EQ(Allocator::get(device).getStatistics().bytesInUse, 0u);
}

TEST_P(Stress, NoThreadMissesTheLossOfItsWork) {
  Stream stream = makeStream();
  std::deque<std::jthread> threads;
  for (uint32_t seed = 0; seed < 4; ++seed) {
    threads.emplace_back([&, seed] {
      std::mt19937 random(seed);
      for (int step = 0; step < 300; ++step) {
        bool fails = random() % 8 == 0;
        if (fails)
          enqueueFailure(stream, "broke");
        std::atomic<int> &runs = enqueueCounter(stream);
        Status status = stream.synchronize();
        EXPECT_TRUE(runs == 1 || !status.ok());
        EXPECT_FALSE(fails && runs == 1);
      }
    });
  }
}
