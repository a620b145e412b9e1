//===- ExecutableWrapperTest.cpp - The C++ layer, with the compiler -------===//

#include "sluice-cpp/Sluice.h"

#include <gmock/gmock.h>

#include <future>

using namespace sluice::api;
using testing::ElementsAre;
using testing::HasSubstr;

static constexpr std::string_view kSource = R"(
  func.func @main(%x: tensor<4xi32>, %addend: i32) -> (tensor<4xi32>, i1) {
    %splat = tensor.splat %addend : tensor<4xi32>
    %y = linalg.add ins(%x, %splat : tensor<4xi32>, tensor<4xi32>)
        outs(%splat : tensor<4xi32>) -> tensor<4xi32>
    %odd = arith.trunci %addend : i32 to i1
    return %y, %odd : tensor<4xi32>, i1
  })";

TEST(Wrappers, AFailedCompileIsAValue) {
  Device cpu = Device::get("cpu").orThrow();
  EXPECT_THAT(Executable::compile({}, cpu).status().message(),
              HasSubstr("function"));
}

TEST(Wrappers, OwnersLastUntilTheWorkIsDone) {
  Device cpu = Device::get("cpu").orThrow();
  Executable add = Executable::compile(kSource, cpu).orThrow();
  DedicatedStream stream = DedicatedStream::create(cpu).orThrow();
  std::promise<void> gate;
  auto wait = [](void *promise) {
    static_cast<std::promise<void> *>(promise)->get_future().wait();
    return 0;
  };
  check(sluice_stream_call_host(stream.get().getHandle(), wait, &gate))
      .orThrow();

  auto values = std::make_shared<std::vector<int>>(std::vector{1, 2, 3, 4});
  std::weak_ptr<void> watched = values;
  Array x =
      Array::borrow(cpu, values->data(), SLUICE_I32, {4}, {}, values).orThrow();
  values.reset();
  std::vector<Array> results =
      add.invoke({x, Array::scalar(5)}, {stream.get()}).orThrow();
  x = {};
  auto other = std::make_shared<int>();
  EXPECT_TRUE(stream.get().keepUntilDone(other).ok());
  EXPECT_FALSE(watched.expired());
  EXPECT_EQ(other.use_count(), 2);

  gate.set_value();
  stream.get().synchronize().orThrow();
  EXPECT_TRUE(watched.expired());
  EXPECT_EQ(other.use_count(), 1);
  EXPECT_THAT(results[0].read<int>().orThrow(), ElementsAre(6, 7, 8, 9));
  EXPECT_THAT(results[1].read<bool>().orThrow(), ElementsAre(true));
  EXPECT_FALSE(results[0].read<float>().ok());

  EXPECT_FALSE(Array::borrow(kHost, nullptr, SLUICE_I8, {1}, {}, other).ok());
  EXPECT_EQ(other.use_count(), 1);
}

TEST(Wrappers, HandlersServeLaterDevices) {
  Device cpu = Device::get("cpu").orThrow();
  int stages = 0;
  auto compile = [&] {
    CompileOptions options;
    options.onProgress = [&](std::string_view) { ++stages; };
    return Executable::compile(kSource, cpu, options).orThrow();
  };
  Executable add = compile();
  EXPECT_GT(std::exchange(stages, 0), 0);

  std::array values = {1, 2, 3, 4};
  Device mtia = Device::get("mtia").orThrow();
  Array x = Array::wrap(values.data(), {4}).orThrow().to(mtia).orThrow();
  Array y = add.invoke({x, Array::scalar(2)}).orThrow()[0];
  EXPECT_GT(stages, 0);
  EXPECT_EQ(y.getPlace(), mtia);
  EXPECT_THAT(y.read<int>().orThrow(), ElementsAre(3, 4, 5, 6));

  x = y = {};
  EXPECT_EQ(mtia.getMemoryStatistics()->bytesInUse, 0U);
}
