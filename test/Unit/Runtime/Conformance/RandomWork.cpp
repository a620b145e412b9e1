//===- RandomWork.cpp - Random work with checked results ------------------===//

#include "Runtime/Conformance/RandomWork.h"
#include "Runtime/Harness/Replayed.h"

#include <random>
#include <thread>

using namespace sluice;
using namespace sluice::runtime;

class RandomWorkTest::Worker {
public:
  Worker(RandomWorkTest &test, uint32_t seed) : test(test), random(seed) {}
  void run(int64_t operations);

private:
  /// Word `i` of the buffer is `first + i * slope`.
  struct Value {
    int64_t countWords() const { return int64_t(buffer.size() / 4); }

    Buffer buffer;
    uint32_t first;
    uint32_t slope;
    /// The stream of the last work on the buffer.
    Stream last;
  };

  uint32_t draw(size_t bound) { return random() % bound; }
  Stream drawStream() { return test.shared[draw(test.shared.size())]; }
  void count(int64_t operations) {
    done += operations;
    test.operationCount += operations;
  }

  void create();
  /// Orders the later work of `stream` after the value's.
  void moveTo(Value &value, Stream stream);
  void use(Value &value);
  /// Returns the launch's arguments, and updates the model.
  AccumulateArguments planLaunch(Value &value);
  void launch(Value &value);
  void replay(Value &value);
  void replace(Value &value);
  void callHost(Stream stream);
  void visitDedicatedStream(Value &value);
  void check(const Value &value);

  RandomWorkTest &test;
  std::mt19937 random;
  const bool hasKernel = explainLack(test.device, Capability::Kernel).empty();
  const bool hasTimes =
      explainLack(test.device, Capability::TimedEvents).empty();
  std::vector<Value> values;
  Event event = take(Event::create());
  int64_t done = 0;
  int64_t hostCalls = 0;
  std::atomic<int64_t> hostRuns = 0;
};

void RandomWorkTest::Worker::create() {
  // The largest size is copied and filled by several threads.
  int64_t words = draw(16) == 0 ? 35000 : 1 + draw(draw(4) == 0 ? 1250 : 64);
  Stream stream = drawStream();
  uint32_t first = random();
  values.push_back({test.makeWords(stream, words, first), first, 0, stream});
  count(2);
}

void RandomWorkTest::Worker::moveTo(Value &value, Stream stream) {
  Stream last = std::exchange(value.last, stream);
  uint32_t choice = draw(32);
  if (choice == 0) {
    EXPECT_OK(test.record(last, SLUICE_EVENT_BLOCKING).synchronize());
  } else if (choice == 1) {
    EXPECT_OK(event.record(last));
    EXPECT_TRUE(eventually([&] { return take(event.query()); }));
  } else if (choice == 2 && hasTimes) {
    EXPECT_OK(stream.wait(test.record(last, SLUICE_EVENT_TIMING)));
  } else if (choice < 16) {
    EXPECT_OK(event.record(last));
    EXPECT_OK(stream.wait(event));
  } else {
    EXPECT_OK(stream.wait(last));
  }
  count(choice < 16 ? 2 : 1);
}

AccumulateArguments RandomWorkTest::Worker::planLaunch(Value &value) {
  uint32_t addend = draw(1000);
  value.first += addend;
  ++value.slope;
  count(1);
  return {{value.buffer.data(), 0, value.countWords()}, addend, kNever};
}

void RandomWorkTest::Worker::launch(Value &value) {
  AccumulateArguments arguments = planLaunch(value);
  SluiceLaunch launch = describeAccumulate(test.device, arguments);
  // With an estimate, the CPU may run it on this thread.
  launch.work = draw(2) == 0 ? kUnknownWork : value.countWords();
  EXPECT_OK(value.last.launch(test.program, launch));
}

void RandomWorkTest::Worker::replay(Value &value) {
  ReplayedCall call(test.program, value.last);
  for (int i = 0; i < 3; ++i) {
    AccumulateArguments arguments = planLaunch(value);
    call.launch(value.last, describeAccumulate(test.device, arguments));
  }
  EXPECT_OK(call.finish());
}

void RandomWorkTest::Worker::replace(Value &value) {
  int64_t size = 4 * value.countWords();
  Buffer copy = test.allocate(size, value.last);
  EXPECT_OK(value.last.copy(value.buffer.at(), copy.at(), size,
                            SLUICE_COPY_FROM_DEVICE | SLUICE_COPY_TO_DEVICE));
  // The first word of the old buffer is spoilt, and then it is freed.
  EXPECT_OK(value.last.fill(value.buffer.at(), ~value.first, 4, 1));
  value.buffer = std::move(copy);
  count(4);
}

void RandomWorkTest::Worker::callHost(Stream stream) {
  auto increment = [](SluiceCall *, const void *arguments) {
    ++**static_cast<std::atomic<int64_t> *const *>(arguments);
    return 0;
  };
  std::atomic<int64_t> *runs = &hostRuns;
  EXPECT_OK(stream.hostCall(test.program, increment,
                            std::as_bytes(std::span(&runs, 1))));
  ++hostCalls;
  count(1);
}

/// The stream is released while it is busy, or after it has failed.
void RandomWorkTest::Worker::visitDedicatedStream(Value &value) {
  DedicatedStream own = take(DedicatedStream::create(test.device));
  moveTo(value, own.get());
  replace(value);
  moveTo(value, drawStream());
  if (draw(2) == 0)
    return;
  test.enqueueFailure(own.get(), "on purpose");
  EXPECT_THAT(own.get().synchronize(), FailsWith("on purpose"));
  count(2);
}

void RandomWorkTest::Worker::check(const Value &value) {
  Words words = test.downloadWords(value.last, value.buffer);
  count(2);
  for (uint32_t i = 0; i < words.size(); ++i)
    ASSERT_EQ(words[i], value.first + i * value.slope) << "word " << i;
}

void RandomWorkTest::Worker::use(Value &value) {
  uint32_t choice = draw(64);
  if (choice < 4)
    check(value);
  else if (choice < 6)
    callHost(value.last);
  else if (choice < 7)
    visitDedicatedStream(value);
  // Each word is a block of the kernel, so large ones would take all the time.
  else if (choice < 28 || !hasKernel || value.countWords() > 10000)
    replace(value);
  else if (choice < 32)
    replay(value);
  else
    launch(value);
}

void RandomWorkTest::Worker::run(int64_t operations) {
  while (done < operations && !HasFailure()) {
    if (values.size() < 4) {
      create();
      continue;
    }
    std::swap(values[draw(values.size())], values.back());
    moveTo(values.back(), drawStream());
    use(values.back());
    if (draw(32) == 0) {
      if (draw(2) == 0)
        check(values.back());
      values.pop_back();
      count(1);
    }
  }
  for (const Value &value : values)
    check(value);
  for (Stream stream : test.shared)
    EXPECT_OK(stream.synchronize());
  EXPECT_EQ(hostRuns, hostCalls);
}

void RandomWorkTest::runRandomWork(uint32_t seed, uint32_t threads,
                                   int64_t operations) {
  if (shared.empty()) {
    shared.push_back(take(Stream::getDefault(device)));
    for (int priority : {0, 0, 0, -1, -3})
      shared.push_back(makeStream(priority));
  }
  std::vector<std::jthread> workers;
  workers.reserve(threads);
  for (uint32_t own = seed; own != seed + threads; ++own)
    workers.emplace_back([=, this] {
      SCOPED_TRACE(testing::Message() << "the thread with seed " << own);
      Worker(*this, own).run(operations);
    });
  workers.clear();
  EXPECT_OK(device.synchronize());
  EXPECT_EQ(Allocator::get(device).getStatistics().bytesInUse, 0U);
}
