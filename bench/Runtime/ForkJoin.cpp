//===- ForkJoin.cpp - One parallel kernel and its wait, beside OpenMP -----===//
//
// The argument is how many microseconds each thread computes, in tiles of
// 10 us. "overhead_us" is the median time less that of the same tiles on one
// thread.
//
//===----------------------------------------------------------------------===//

#include "Common.h"
#include "sluice/Runtime/Program.h"
#include "sluice/Runtime/Threads.h"

#include <dlfcn.h>
#include <thread>

using namespace sluice;
using namespace sluice::runtime;
using namespace std::chrono_literals;

namespace {
/// One thread's part of the kernel.
struct Share {
  explicit Share(const benchmark::State &state)
      : tile(state.range(0) ? 10us : 0us),
        tiles(std::max<int64_t>(state.range(0) / 10, 1)) {}

  void run() const {
    for (int64_t i = 0; i < tiles; ++i)
      tile.run();
  }

  Load tile;
  int64_t tiles;
};
} // namespace

template <typename Body>
static double measure(Body body) {
  Clock::time_point start = Clock::now();
  body();
  return toMicroseconds(Clock::now() - start);
}

template <typename ForkJoin>
static void compare(benchmark::State &state, const Share &share,
                    ForkJoin forkJoin) {
  // The other runtime's threads must have stopped spinning.
  std::this_thread::sleep_for(100ms);
  std::vector<double> parallel;
  std::vector<double> serial(200);
  for (auto _ : state)
    parallel.push_back(measure(forkJoin));
  for (double &sample : serial)
    sample = measure([&] { share.run(); });
  state.counters["median_us"] = getPercentile(parallel, 0.5);
  state.counters["p99_us"] = getPercentile(parallel, 0.99);
  state.counters["overhead_us"] =
      getPercentile(parallel, 0.5) - getPercentile(serial, 0.5);
}

static void forkJoinSluice(benchmark::State &state) {
  Stream stream = require(Stream::getDefault(require(Device::get("cpu"))));
  Share share(state);
  SluiceLaunch launch =
      share.tile.getLaunch(share.tiles * require(getNumThreads()));
  Program program;
  compare(state, share, [&] {
    require(stream.launch(program, launch));
    require(stream.synchronize());
  });
}

/// Calls GNU OpenMP as GCC compiles `#pragma omp parallel`, so that the build
/// needs no OpenMP support. Its threads spin between regions by default.
static void forkJoinOpenMP(benchmark::State &state) {
  using Parallel = void (*)(void (*)(void *), void *, unsigned, unsigned);
  void *library = dlopen("libgomp.so.1", RTLD_NOW);
  auto parallel = reinterpret_cast<Parallel>(
      library ? dlsym(library, "GOMP_parallel") : nullptr);
  if (!parallel) {
    state.SkipWithError("libgomp.so.1 is not installed");
    return;
  }
  Share share(state);
  unsigned threads = require(getNumThreads());
  compare(state, share, [&] {
    parallel([](void *part) { static_cast<Share *>(part)->run(); }, &share,
             threads, /*flags=*/0);
  });
}

static void addSizes(benchmark::internal::Benchmark *benchmark) {
  benchmark->Arg(0)->Arg(100)->UseRealTime()->Unit(benchmark::kMicrosecond);
}
BENCHMARK(forkJoinSluice)->Apply(addSizes);
BENCHMARK(forkJoinOpenMP)->Apply(addSizes);
