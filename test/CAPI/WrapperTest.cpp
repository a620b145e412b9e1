//===- WrapperTest.cpp - The C++ layer ------------------------------------===//

#include "sluice-cpp/Sluice.h"

// The public names must not clash with the private ones.
#include "sluice/Runtime/Guards.h"
#include "sluice/Runtime/StoredProgram.h"

#include <gmock/gmock.h>

using namespace sluice::api;
using testing::HasSubstr;

static Device getDevice(const std::string &name) {
  return Device::get(name).orThrow();
}

TEST(Wrappers, FailuresAreValuesOrExceptions) {
  Result<Device> device = Device::get("abacus");
  ASSERT_FALSE(device.ok());
  EXPECT_EQ(device.status().code(), SLUICE_INVALID_ARGUMENT);
  EXPECT_THAT([&] { std::move(device).orThrow(); },
              testing::ThrowsMessage<Error>(HasSubstr("'abacus'")));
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
