//===- Dispatch.cpp - What Sluice adds to a Vulkan dispatch ---------------===//
//
// Chains of dependent one-thread dispatches through sluice_vulkan_launch, each
// with its wait, beside the same shader driven by hand. The two take turns.
//
//===----------------------------------------------------------------------===//

#include "../Runtime/Common.h"
#include "Direct.h"
#include "sluice/Runtime/Call.h"
#include "sluice/Runtime/EntryPoints.h"
#include "sluice/Runtime/Replay.h"
#include "sluice/Support/Strings.h"

#include "increment.h"

using namespace sluice;
using namespace sluice::runtime;

static constexpr double kTargetRatio = 1.15;

/// Each side runs `repeats` chains a turn, so that most find its threads warm.
/// If the chain is `replayed`, the other side reuses its command buffer.
static void dispatch(benchmark::State &state, int64_t length, int64_t repeats,
                     bool replayed = false) {
  Device device = require(Device::get("vulkan"));
  static DirectVulkan direct(device.getDescription(), incrementCode);
  uint32_t theirStart = direct.getCounter();

  Stream stream = require(Stream::getDefault(device));
  Buffer counter = require(Allocator::get(device).allocate(4));
  require(stream.fill(counter.at(), 0, 4, 1));
  SluiceBufferUse use{4, SLUICE_ACCESS_READ | SLUICE_ACCESS_WRITE};
  SluiceDeviceInterface interface{.buffers = &use, .bufferCount = 1};
  SluiceKernel kernel{
      SLUICE_KERNEL_FORMAT_SPIRV, 0,         "increment", incrementCode,
      sizeof(incrementCode),      &interface};
  SluiceBufferArgument argument{counter.data(), 0, 1};
  SluiceLaunch launch{&kernel,   {1, 1, 1},        {1, 1, 1},      1,
                      &argument, sizeof(argument), &argument.base, 1};

  Program program;
  auto runOurs = [&] {
    Call call(program, device);
    if (replayed)
      sluice_vulkan_replay_begin(call.getHandle(), nullptr, stream.getHandle(),
                                 0);
    for (int64_t i = 0; i < length; ++i)
      sluice_vulkan_launch(call.getHandle(), nullptr, stream.getHandle(),
                           &launch);
    if (replayed)
      sluice_vulkan_replay_end(call.getHandle(), nullptr);
    sluice_vulkan_stream_synchronize(call.getHandle(), nullptr,
                                     stream.getHandle());
    require(call.finish());
  };
  if (replayed)
    direct.recordChain(length, /*usage=*/0);
  auto runTheirs = [&] {
    replayed ? direct.submitAndWait() : direct.runChain(length);
  };
  auto takeTurn = [&](auto run, std::vector<double> &times) {
    for (int64_t i = 0; i < repeats; ++i) {
      Clock::time_point start = Clock::now();
      run();
      times.push_back(toMicroseconds(Clock::now() - start));
    }
  };

  runOurs();
  runTheirs();
  std::vector<double> ourTimes, theirTimes;
  uint64_t replays = getReplayStatistics().replays;
  for (auto _ : state) {
    takeTurn(runOurs, ourTimes);
    takeTurn(runTheirs, theirTimes);
  }

  uint32_t ours = 0;
  require(
      stream.copy(counter.at(), {nullptr, &ours}, 4, SLUICE_COPY_FROM_DEVICE));
  require(stream.synchronize());
  if (ours != (1 + state.iterations() * repeats) * length ||
      direct.getCounter() - theirStart != ours)
    require({StatusCode::ExecutionFailed, "a chain lost an increment"});
  if (replayed && getReplayStatistics().replays == replays)
    require({StatusCode::ExecutionFailed, "no chain was replayed"});

  double ourMedian = getPercentile(ourTimes, 0.5);
  double theirMedian = getPercentile(theirTimes, 0.5);
  state.counters["sluice_us"] = ourMedian;
  state.counters["direct_us"] = theirMedian;
  state.counters["ratio"] = ourMedian / theirMedian;
  state.SetLabel(
      concat("at most 1.15x: ",
             ourMedian / theirMedian <= kTargetRatio ? "met" : "not met",
             ", on ", device.getDescription()));
}

BENCHMARK_CAPTURE(dispatch, chain, 1000, 1)
    ->Iterations(60)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(dispatch, replayed, 1000, 1, true)
    ->Iterations(60)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(dispatch, small_graph, 8, 5, true)
    ->Iterations(60)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(dispatch, single, 1, 50)
    ->Iterations(200)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);
