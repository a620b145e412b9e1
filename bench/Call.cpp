//===- Call.cpp - What a call through the C API costs ---------------------===//
//
// One call of a 16-element kernel on the caller's host memory, up to having the
// result in hand, as a binding for another language would make it.
//
//===----------------------------------------------------------------------===//

#include "sluice-cpp/Sluice.h"

#include <benchmark/benchmark.h>

#include <array>

using namespace sluice::api;

static constexpr std::string_view kSource = R"(
  !vector = tensor<16xf32>
  func.func @main(%x: !vector, %y: !vector) -> !vector {
    %empty = tensor.empty() : !vector
    %sum = linalg.add ins(%x, %y : !vector, !vector) outs(%empty : !vector) -> !vector
    return %sum : !vector
  })";

static void call(benchmark::State &state, SluiceRelease release) {
  Executable add =
      Executable::compile(kSource, Device::get("cpu").orThrow()).orThrow();
  std::array<float, 16> values = {1};
  const int64_t extent = values.size();
  for (auto _ : state) {
    std::array<SluiceArray, 2> arguments;
    for (SluiceArray &argument : arguments)
      check(sluice_array_borrow(nullptr, values.data(), SLUICE_F32, 1, &extent,
                                nullptr, release, nullptr, &argument))
          .orThrow();
    SluiceArray sum;
    check(sluice_invoke(add.getHandle(), nullptr, SLUICE_INVOKE_ADAPT,
                        arguments.data(), arguments.size(), &sum, 1))
        .orThrow();
    if (*static_cast<float *>(sum.data) != 2)
      state.SkipWithError("the sum is wrong");
    sluice_array_free(&sum);
    for (SluiceArray &argument : arguments)
      sluice_array_free(&argument);
  }
}

BENCHMARK_CAPTURE(call, withoutRelease, nullptr);
BENCHMARK_CAPTURE(call, withRelease, [](void *) {});
