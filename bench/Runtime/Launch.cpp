//===- Launch.cpp - The runtime's cost for a launch -----------------------===//
//
// Chains of dependent one-tile kernels through sluice_cpu_launch, each listing
// three allocations. The time covers enqueuing, running and the final wait.
//
//===----------------------------------------------------------------------===//

#include "Common.h"
#include "sluice/Runtime/Call.h"
#include "sluice/Runtime/EntryPoints.h"

#include <atomic>

using namespace sluice;
using namespace sluice::runtime;

namespace {
enum class Path {
  /// The kernel is known to be tiny, and the stream is idle.
  Inline,
  /// The stream is stopped until the whole chain is queued.
  Backlog,
  /// The stream is stopped for the first half, and then catches up.
  CatchUp,
  /// The kernel's size is unknown, so a worker runs it as it is queued.
  Handoff,
};

/// As large as the arguments of a kernel on three one-dimensional buffers.
struct Arguments {
  std::array<int64_t *, 3> buffers;
  std::array<int64_t, 6> shapes;
};
} // namespace

static int32_t add(const void *arguments, int64_t, SluiceFault *) {
  auto [sum, one, zero] = static_cast<const Arguments *>(arguments)->buffers;
  *sum += *one + *zero;
  return 0;
}

static std::atomic<bool> mayRun;

static int32_t waitUntilAllowed(const void *, int64_t, SluiceFault *) {
  while (!mayRun) {
  }
  return 0;
}

static void launchChain(benchmark::State &state, Path path) {
  constexpr int64_t kLength = 1000;
  Device device = require(Device::get("cpu"));
  Stream stream = require(Stream::getDefault(device));
  std::array<Buffer, 3> buffers;
  std::array<void *, 3> allocations{};
  Arguments arguments{};
  for (size_t i = 0; i < buffers.size(); ++i) {
    buffers[i] = require(Allocator::get(device).allocate(sizeof(int64_t)));
    allocations[i] = buffers[i].data();
    arguments.buffers[i] = new (allocations[i]) int64_t(i == 1);
  }

  SluiceKernel kernel = makeKernel(add);
  SluiceLaunch launch{&kernel,
                      {1, 1, 1},
                      {1, 1, 1},
                      path == Path::Handoff ? -1 : 3,
                      &arguments,
                      sizeof(arguments),
                      allocations.data(),
                      allocations.size()};
  SluiceKernel stopper = makeKernel(waitUntilAllowed, 1);
  SluiceLaunch stop{&stopper, {1, 1, 1}, {1, 1, 1}, -1, nullptr, 0, nullptr, 0};

  Program program;
  while (state.KeepRunningBatch(kLength)) {
    Call call(program, device);
    mayRun = false;
    if (path == Path::Backlog || path == Path::CatchUp)
      sluice_cpu_launch(call.getHandle(), nullptr, stream.getHandle(), &stop);
    for (int64_t i = 0; i < kLength; ++i) {
      if (path == Path::CatchUp && i == kLength / 2)
        mayRun = true;
      sluice_cpu_launch(call.getHandle(), nullptr, stream.getHandle(), &launch);
    }
    mayRun = true;
    sluice_cpu_stream_synchronize(call.getHandle(), nullptr,
                                  stream.getHandle());
    require(call.finish());
  }
  if (*arguments.buffers[0] != state.iterations())
    state.SkipWithError("the chain computed the wrong sum");
}

BENCHMARK_CAPTURE(launchChain, inline, Path::Inline)->UseRealTime();
BENCHMARK_CAPTURE(launchChain, backlog, Path::Backlog)->UseRealTime();
BENCHMARK_CAPTURE(launchChain, catch_up, Path::CatchUp)->UseRealTime();
BENCHMARK_CAPTURE(launchChain, handoff, Path::Handoff)->UseRealTime();
