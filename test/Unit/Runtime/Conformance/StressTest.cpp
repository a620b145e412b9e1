//===- StressTest.cpp - Random work from many threads ---------------------===//

#include "Runtime/Conformance/RandomWork.h"

#include <random>
#include <thread>

using namespace sluice;
using namespace sluice::runtime;

CONFORMANCE_SUITE_OF(Stress, RandomWorkTest);

TEST_P(Stress, RandomWorkGivesTheModelsResults) {
  // The seed is 0 unless --gtest_random_seed says otherwise.
  runRandomWork(100 * GTEST_FLAG_GET(random_seed), /*threads=*/4,
                /*operations=*/5000);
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
