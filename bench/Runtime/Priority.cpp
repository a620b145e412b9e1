//===- Priority.cpp - Latency of urgent work on a saturated device --------===//
//
// Two default-priority streams keep every thread busy with 5 ms kernels in
// tiles of 25 us. A 50 us kernel is then launched and waited for, at random
// moments, in turn on a high-priority and on a default-priority stream.
//
//===----------------------------------------------------------------------===//

#include "Common.h"
#include "sluice/Runtime/Event.h"
#include "sluice/Runtime/Program.h"
#include "sluice/Runtime/Threads.h"

#include <random>
#include <thread>

using namespace sluice;
using namespace sluice::runtime;
using namespace std::chrono_literals;

static void priorityLatency(benchmark::State &state) {
  constexpr double kTargetRatio = 0.1;
  Device device = require(Device::get("cpu"));
  Load tile(25us);
  Load probe(50us);
  SluiceLaunch longKernel = tile.getLaunch(200 * require(getNumThreads()));
  Program program;

  // Each has a thread that keeps at least two kernels queued on it.
  auto saturate = [&](const std::stop_token &stop) {
    Stream stream = require(Stream::getFromPool(device));
    Event event = require(Event::create(SLUICE_EVENT_BLOCKING));
    while (!stop.stop_requested()) {
      require(event.record(stream));
      for (int i = 0; i < 2; ++i)
        require(stream.launch(program, longKernel));
      require(event.synchronize());
    }
  };
  std::array background = {std::jthread(saturate), std::jthread(saturate)};

  std::minstd_rand random(std::random_device{}());
  auto measure = [&](Stream stream) {
    std::this_thread::sleep_for(500us + random() % 1000 * 1us);
    Clock::time_point start = Clock::now();
    require(stream.launch(program, probe.getLaunch(1)));
    require(stream.synchronize());
    return toMicroseconds(Clock::now() - start);
  };
  Stream highStream = require(Stream::getFromPool(device, kHighPriority));
  Stream defaultStream = require(Stream::getFromPool(device));
  std::vector<double> high;
  std::vector<double> ordinary;
  for (auto _ : state) {
    high.push_back(measure(highStream));
    ordinary.push_back(measure(defaultStream));
  }

  double ratio = getPercentile(high, 0.99) / getPercentile(ordinary, 0.99);
  state.counters["high_p50_us"] = getPercentile(high, 0.5);
  state.counters["high_p99_us"] = getPercentile(high, 0.99);
  state.counters["default_p50_us"] = getPercentile(ordinary, 0.5);
  state.counters["default_p99_us"] = getPercentile(ordinary, 0.99);
  state.counters["p99_ratio"] = ratio;
  state.SetLabel(ratio <= kTargetRatio ? "at most 1/10: met"
                                       : "at most 1/10: not met");
}

BENCHMARK(priorityLatency)
    ->Iterations(500)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);
