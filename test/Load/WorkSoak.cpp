//===- WorkSoak.cpp - Random work from 16 threads -------------------------===//

#include "Runtime/Conformance/RandomWork.h"
#include "Soak.h"
#include "sluice/Runtime/Trace.h"

using namespace sluice;
using namespace sluice::runtime;

CONFORMANCE_SUITE_OF(WorkSoak, RandomWorkTest);

TEST_P(WorkSoak, GivesTheModelsResultsInFlatMemory) {
  constexpr uint32_t kThreads = 16;
  constexpr uint32_t kWorkers = kThreads * soak::kRounds;
  int64_t each = (soak::getSetting("OPERATIONS", 16000) - 1) / kWorkers + 1;
  auto seed = uint32_t(soak::getSetting("SEED", 0) * kWorkers);
  auto round = [&](int number) {
    bool isTraced = number % 4 == 1;
    if (isTraced)
      EXPECT_OK(trace::start("/dev/null", /*maxBytes=*/1 << 20));
    runRandomWork(seed + number * kThreads, kThreads, each);
    if (isTraced)
      EXPECT_OK(trace::stop());
    EXPECT_OK(Allocator::get(device).emptyCache());
  };
  soak::run(round, operationCount, "operations");
  std::printf("the allocator held at most %zu KiB\n",
              Allocator::get(device).getStatistics().peakBytesReserved / 1024);
}
