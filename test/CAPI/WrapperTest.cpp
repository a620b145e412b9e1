//===- WrapperTest.cpp - The C++ layer ------------------------------------===//

#include "sluice-cpp/Sluice.h"

// The public names must not clash with the private ones.
#include "sluice/Runtime/Guards.h"
#include "sluice/Runtime/StoredProgram.h"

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

static Device getDevice(const std::string &name) {
  return Device::get(name).orThrow();
}

TEST(Wrappers, FailuresAreValuesOrExceptions) {
  Result<Device> device = Device::get("abacus");
  ASSERT_FALSE(device.ok());
  EXPECT_EQ(device.status().code(), SLUICE_INVALID_ARGUMENT);
  EXPECT_THAT([&] { std::move(device).orThrow(); },
              testing::ThrowsMessage<Error>(HasSubstr("'abacus'")));
  EXPECT_THAT(Executable::compile({}, getDevice("cpu")).status().message(),
              HasSubstr("function"));
}

TEST(Wrappers, GuardsRestoreWhenAnExceptionPasses) {
  Device first = getDevice("mtia:0"), second = getDevice("mtia:1");
  Stream stream = Stream::getPooled(second, SLUICE_PRIORITY_HIGH).orThrow();
  EXPECT_EQ(stream.getPriority(), *second.getMostUrgentPriority());
  auto fail = [&] {
    StreamGuard onStream(stream);
    EXPECT_EQ(getDevice("mtia"), second);
    EXPECT_EQ(*Stream::getCurrent(second), stream);
    DeviceGuard onDevice(first);
    EXPECT_EQ(getDevice("mtia"), first);
    getDevice("abacus");
  };
  EXPECT_THROW(fail(), Error);
  EXPECT_EQ(getDevice("mtia"), first);
  EXPECT_EQ(*Stream::getCurrent(second), *Stream::getDefault(second));
}

TEST(Wrappers, AGuardThatFailsLeavesTheOuterOneAlone) {
  Device second = getDevice("mtia:1");
  Stream freed = DedicatedStream::create(second).orThrow().get();
  DeviceGuard outer(second);
  EXPECT_THAT(StreamGuard(freed).status().message(), HasSubstr("freed"));
  EXPECT_EQ(getDevice("mtia"), second);
}

TEST(Wrappers, AWaitIsReportedAtItsCaller) {
  Event event = Event::create().orThrow();
  check(sluice_set_sync_debug_mode(SLUICE_SYNC_DEBUG_ERROR)).orThrow();
  auto [line, status] = std::pair(__LINE__, event.synchronize());
  EXPECT_TRUE(event.synchronize(Location::unreported()).ok());
  check(sluice_set_sync_debug_mode(SLUICE_SYNC_DEBUG_DEFAULT)).orThrow();
  EXPECT_THAT(status.message(),
              HasSubstr("WrapperTest.cpp:" + std::to_string(line) + ": sync"));
}

TEST(Wrappers, OwnersLastUntilTheWorkIsDone) {
  Device cpu = getDevice("cpu");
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
  int stages = 0;
  auto compile = [&] {
    CompileOptions options;
    options.onProgress = [&](std::string_view) { ++stages; };
    return Executable::compile(kSource, getDevice("cpu"), options).orThrow();
  };
  Executable add = compile();
  EXPECT_GT(std::exchange(stages, 0), 0);

  std::array values = {1, 2, 3, 4};
  Device mtia = getDevice("mtia");
  Array x = Array::wrap(values.data(), {4}).orThrow().to(mtia).orThrow();
  Array y = add.invoke({x, Array::scalar(2)}).orThrow()[0];
  EXPECT_GT(stages, 0);
  EXPECT_EQ(y.getPlace(), mtia);
  EXPECT_THAT(y.read<int>().orThrow(), ElementsAre(3, 4, 5, 6));

  x = y = {};
  EXPECT_EQ(mtia.getMemoryStatistics()->bytesInUse, 0U);
}
