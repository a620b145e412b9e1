//===- Soak.cpp - Rounds of work that must not make a process grow --------===//

#include "Soak.h"
#include "AllocationCounter.h"
#include "ScopedVariable.h"

#include <gtest/gtest-spi.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <filesystem>
#include <fstream>
#include <malloc.h>
#include <span>
#include <thread>
#include <unistd.h>

using namespace sluice;

static int64_t measureResidentKiB() {
  // Or free memory that the C library keeps would count.
  malloc_trim(0);
  int64_t mapped = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * sysconf(_SC_PAGESIZE) / 1024;
}

static int64_t measureHeapKiB() {
  struct mallinfo2 heap = mallinfo2();
  return int64_t(heap.uordblks + heap.hblkhd) / 1024;
}

static int64_t countMappings() {
  std::ifstream maps("/proc/self/maps");
  return std::count(std::istreambuf_iterator(maps), {}, '\n');
}

static int64_t countEntries(const char *folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

namespace {
struct Resource {
  const char *name;
  int64_t (*measure)();
  /// Pools grow to the most that was ever in use at once, which chance can
  /// raise at any time.
  int64_t slack;
};

constexpr std::array<Resource, 5> kResources = {{
    {"resident KiB", measureResidentKiB, 8192},
    {"heap KiB", measureHeapKiB, 512},
    {"mappings", countMappings, 64},
    {"threads", [] { return countEntries("/proc/self/task"); }, 12},
    {"files", [] { return countEntries("/proc/self/fd"); }, 0},
}};
} // namespace

/// Compares the least of the last quarter with the most of the first half.
static void expectFlat(const Resource &resource,
                       std::span<const int64_t> samples) {
  int64_t warm = std::ranges::max(samples.first(samples.size() / 2));
  int64_t last = std::ranges::min(samples.last(samples.size() / 4));
  EXPECT_LE(last, warm + resource.slack) << resource.name << " keep growing";
}

static void watch(const std::stop_token &stop,
                  const std::atomic<int64_t> &progress) {
  constexpr std::chrono::minutes kPatience{3};
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any never;
  for (int64_t seen = -1; std::exchange(seen, progress) != seen;) {
    never.wait_for(lock, stop, kPatience, [] { return false; });
    if (stop.stop_requested())
      return;
  }
  std::fputs("the soak has hung\n", stderr);
  std::abort();
}

int64_t soak::getSetting(const std::string &name, int64_t otherwise) {
  const char *value = std::getenv(("SLUICE_INTERNAL_SOAK_" + name).c_str());
  return value ? std::stoll(value) : otherwise;
}

void soak::run(const std::function<void(int)> &round,
               const std::atomic<int64_t> &progress, const char *units) {
  std::jthread watchdog(watch, std::cref(progress));
  std::printf("%12s", units);
  for (const Resource &resource : kResources)
    std::printf("%14s", resource.name);
  std::puts("");

  std::array<std::array<int64_t, kRounds>, kResources.size()> samples{};
  for (int number = 0; number < kRounds; ++number) {
    round(number);
    if (testing::Test::HasFailure())
      return;
    std::printf("%12jd", intmax_t(progress));
    for (size_t i = 0; i < kResources.size(); ++i)
      std::printf("%14jd",
                  intmax_t(samples[i][number] = kResources[i].measure()));
    std::puts("");
    std::fflush(stdout);
  }
  // A tiny soak never fills the pools, and a sanitizer holds freed memory back.
  bool hasWarmedUp = getSetting("IS_LONG", 0) != 0 && !SLUICE_SANITIZED;
  for (size_t i = 0; i < kResources.size(); ++i)
    if (hasWarmedUp || kResources[i].slack == 0)
      expectFlat(kResources[i], samples[i]);
}

TEST(Growth, FailsASoak) {
  if (SLUICE_SANITIZED)
    GTEST_SKIP() << "memory is not judged under a sanitizer";
  ScopedVariable isLong("SLUICE_INTERNAL_SOAK_IS_LONG", "1");
  std::vector<std::vector<char>> leaked;
  std::atomic<int64_t> progress = 0;
  auto leak = [&](int) { leaked.emplace_back(100 << 10); };
  EXPECT_NONFATAL_FAILURE(soak::run(leak, progress, "nothing"),
                          "heap KiB keep growing");
}
