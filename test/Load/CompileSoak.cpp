//===- CompileSoak.cpp - Compile, run and destroy, again and again --------===//

#include "Compiling.h"
#include "Soak.h"

#include <random>
#include <thread>

using namespace sluice;
using namespace sluice::runtime;
using testing::HasSubstr;

namespace {
class CompileSoakTest : public CompilingTest {
protected:
  /// No two seeds give the same program.
  void runCycle(uint32_t seed);

private:
  TemporaryFolder cache;
};
} // namespace

/// A function of a vector x that gives the sum of `weights[i] / x[i] * factor`.
static std::string writeProgram(uint32_t name, std::span<const int32_t> weights,
                                int32_t factor) {
  std::string list;
  for (int32_t weight : weights)
    list += concat(list.empty() ? "" : ", ", weight);
  return concat("!t = tensor<", weights.size(), "xi32>\n", "func.func @f", name,
                "(%x: !t) -> tensor<i32> {\n",
                "  %weights = arith.constant dense<[", list, "]> : !t\n",
                "  %factor = arith.constant dense<", factor, "> : !t", R"(
  %ratios = arith.divsi %weights, %x : !t
  %terms = arith.muli %ratios, %factor : !t
  %zero = arith.constant dense<0> : tensor<i32>
  %sum = linalg.reduce { arith.addi } ins(%terms : !t)
      outs(%zero : tensor<i32>) dimensions = [0]
  return %sum : tensor<i32>
})");
}

/// A function that parses, and that a pass refuses.
static std::string writeRefused(uint32_t name) {
  return concat("func.func @f", name, R"((%x: memref<4xf32>) {
  %copy = memref.alloc() : memref<4xf32>
  %t = builtin.unrealized_conversion_cast %copy : memref<4xf32> to f32
  %i = arith.constant 0 : index
  memref.store %t, %x[%i] : memref<4xf32>
  return
})");
}

void CompileSoakTest::runCycle(uint32_t seed) {
  SCOPED_TRACE(testing::Message() << "the cycle with seed " << seed);
  std::mt19937 random(seed);
  auto draw = [&](int32_t most) { return int32_t(1 + random() % most); };
  std::vector<int32_t> weights(1 + draw(300)), input(weights.size());
  int32_t factor = draw(100), expected = 0;
  for (size_t i = 0; i < weights.size(); ++i) {
    weights[i] = draw(10000);
    input[i] = draw(100);
    expected += weights[i] / input[i] * factor;
  }
  std::string source = writeProgram(seed, weights, factor);

  api::CompileOptions options;
  options.cache = draw(2) == 1 ? SLUICE_ON : SLUICE_OFF;
  options.cacheDirectory = cache.path.c_str();
  // Small enough that entries are evicted.
  options.cacheMaxBytes = 256 << 10;
  auto compile = [&](const std::string &text) {
    return api::Executable::compile(text, getDevice(), options);
  };
  if (draw(4) == 1) {
    EXPECT_THAT(getError(compile(source + "}")), HasSubstr("expected"));
    EXPECT_THAT(getError(compile(writeRefused(seed))), HasSubstr("error"));
  }
  // The second one may come from the cache.
  if (options.cache == SLUICE_ON && draw(2) == 1)
    EXPECT_EQ(getError(compile(source)), "");
  std::optional executable = compile(source);
  ASSERT_EQ(getError(*executable), "");

  // A failure on a stream that threads share would be everyone's.
  api::DedicatedStream stream = *api::DedicatedStream::create(getDevice());
  api::StreamGuard guard(stream.get());
  if (draw(4) == 1) {
    std::vector<int32_t> withZero = input;
    withZero.back() = 0;
    EXPECT_THAT(getError(read<int32_t>(call(**executable, withZero))),
                HasSubstr("divides by zero"));
  }
  // Enough calls to be replayed. The last may be pending when the code goes.
  for (int i = 0; i < 3; ++i)
    EXPECT_EQ(getError(call(**executable, input)), "");
  auto results = call(**executable, input);
  executable.reset();
  auto sum = read<int32_t>(results);
  ASSERT_EQ(getError(sum), "");
  EXPECT_EQ(*sum, std::vector{expected});
}

CONFORMANCE_SUITE_OF(CompileSoak, CompileSoakTest);

TEST_P(CompileSoak, GivesTheModelsResultsInFlatMemory) {
  int64_t each = (soak::getSetting("CYCLES", 1) - 1) / soak::kRounds + 1;
  int64_t first = soak::getSetting("SEED", 0) * each * soak::kRounds;
  std::atomic<int64_t> cycles = 0;
  auto round = [&](int number) {
    std::atomic<int64_t> next = number * each;
    auto work = [&] {
      for (int64_t cycle = next++; cycle < (number + 1) * each && !HasFailure();
           cycle = next++, ++cycles)
        runCycle(uint32_t(first + cycle));
    };
    {
      std::vector<std::jthread> others(number % 2 == 0 ? 3 : 0);
      for (std::jthread &other : others)
        other = std::jthread(work);
      work();
    }
    EXPECT_OK(device.synchronize());
    EXPECT_EQ(Allocator::get(device).getStatistics().bytesInUse, 0U);
    EXPECT_EQ(Allocator::getHost().getStatistics().bytesInUse, 0U);
  };
  soak::run(round, cycles, "cycles");
}
