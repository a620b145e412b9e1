//===- BackendTest.cpp - What only a double can reach ---------------------===//

#include "Runtime/Harness/BackendDouble.h"
#include "Runtime/Harness/Fixtures.h"
#include "sluice/Runtime/Guards.h"

#include <thread>

using namespace sluice;
using namespace sluice::runtime;
using testing::AllOf;

TEST(Registry, RefusesMalformedTables) {
  auto registerChanged = [](auto change) {
    SluiceBackend table = BackendDouble::create().getTable();
    change(table);
    return registerBackend(table);
  };
  EXPECT_THAT(registerChanged([](auto &t) { t.size = 0; }),
              FailsWith("too small"));
  EXPECT_THAT(registerChanged([](auto &t) { t.version = 99; }),
              FailsWith("version 99"));
  EXPECT_THAT(registerChanged([](auto &t) { t.eventQuery = nullptr; }),
              FailsWith("lacks the entry 'eventQuery'"));
  EXPECT_THAT(registerChanged(
                  [](auto &t) { t.size = offsetof(SluiceBackend, callback); }),
              FailsWith("too small"));
  EXPECT_THAT(registerChanged([](auto &t) { t.type = "cpu"; }),
              FailsWith("already registered"));
  EXPECT_THAT(registerChanged([](auto &t) { t.type = "rocm"; }),
              FailsWith("registered as 'hip'"));
  EXPECT_THAT(registerChanged([](auto &t) { t.type = nullptr; }),
              FailsWith("type is missing"));
}

TEST(Registry, NoDriverMeansNoDevicesAndAReason) {
  std::string broken =
      BackendDouble::createAndRegister({.failing = "probe"}).options.type;
  std::string empty =
      BackendDouble::createAndRegister({.devices = 0}).options.type;
  for (const std::string &type : {broken, empty, std::string("abacus")}) {
    EXPECT_EQ(getDeviceCount(type), 0);
    EXPECT_FALSE(isAvailable(type));
    EXPECT_THAT(Device::get(type), FailsWith(getUnavailableReason(type)));
  }
  EXPECT_EQ(getUnavailableReason(broken), "injected");
  EXPECT_EQ(listDevices().back().unavailableReason,
            "the driver reports no device");
}

FRESH_PROCESS_TEST(Registry, DefaultIsTheBestAccelerator) {
  for (const DeviceTypeInfo &type : listDevices())
    for (Device device : type.devices)
      ASSERT_FALSE(device.isInitialized());
  Device before = getDefaultDevice();
  BackendDouble::createAndRegister(
      {.kind = SLUICE_DEVICE_SOFTWARE, .rank = 999});
  BackendDouble::createAndRegister(
      {.kind = SLUICE_DEVICE_SIMULATOR, .rank = 999});
  EXPECT_EQ(getDefaultDevice(), before);
  EXPECT_THAT(before.getKind(),
              testing::AnyOf(DeviceKind::Host, DeviceKind::Accelerator));

  auto addAccelerator = [](int32_t rank) {
    return BackendDouble::createAndRegister(
               {.kind = SLUICE_DEVICE_ACCELERATOR, .rank = rank})
        .getDevice();
  };
  addAccelerator(100);
  Device best = addAccelerator(102);
  addAccelerator(101);
  EXPECT_EQ(getDefaultDevice(), best);
}

namespace {
class Doubles : public RuntimeTest {
protected:
  Device getCurrent() { return take(Device::get(backend.options.type)); }

  BackendDouble &backend =
      BackendDouble::createAndRegister({.memory = size_t{1} << 20});
  Device first = backend.getDevice(0);
  Device second = backend.getDevice(1);
};
} // namespace

TEST_F(Doubles, OnlyExchangeCreatesAContext) {
  EXPECT_EQ(getDeviceCount(backend.options.type), 2);
  EXPECT_EQ(listDevices().back().devices, (std::vector{first, second}));
  EXPECT_EQ(second.getDescription(), "a double");
  EXPECT_EQ(second.maybeExchange(), first);
  {
    DeviceGuard guard(first);
    EXPECT_EQ(getCurrent(), first);
  }
  EXPECT_EQ(backend.contexts, 0);

  EXPECT_EQ(take(first.exchange()), second);
  EXPECT_TRUE(first.isInitialized());
  EXPECT_FALSE(second.isInitialized());
}

TEST_F(Doubles, InitialisationHappensOnceFromManyThreads) {
  Gate &start = makeGate(8);
  std::deque<std::jthread> threads;
  for (int i = 0; i < 8; ++i) {
    threads.emplace_back([&] {
      start.openAndWait();
      EXPECT_OK(Stream::getDefault(first));
    });
  }
  threads.clear();
  EXPECT_EQ(backend.contexts, 1);
}

TEST_F(Doubles, HighPriorityWorksFirstAndCreatesOneStream) {
  EXPECT_EQ(take(Stream::getFromPool(first, kHighPriority)).getPriority(), -2);
  EXPECT_EQ(backend.streams, 1);
}

TEST_F(Doubles, PriorityRangeIsTheDriversWithinFourLevels) {
  for (auto [reported, exposed] : {std::pair{0, 0}, {1, 0}, {-1, -1}, {-5, -3}})
    EXPECT_EQ(
        take(BackendDouble::createAndRegister({.mostUrgentPriority = reported})
                 .getDevice()
                 .getPriorityRange())
            .mostUrgent,
        exposed);
}

TEST_F(Doubles, CurrentDeviceIsPerThreadAndType) {
  EXPECT_OK(second.makeCurrent());
  EXPECT_EQ(getCurrent(), second);
  EXPECT_EQ(take(Device::get("double")).getIndex(), 0);
  std::jthread([&] { EXPECT_EQ(getCurrent(), first); }).join();
}

TEST_F(Doubles, StreamScopeSwitchesTheDeviceAndRestoresBoth) {
  Stream onFirst = makeStream(first);
  Stream onSecond = makeStream(second);
  onFirst.makeCurrent();
  {
    StreamGuard guard(onSecond);
    EXPECT_EQ(getCurrent(), second);
    EXPECT_EQ(take(Stream::getCurrent(second)), onSecond);
    EXPECT_EQ(take(Stream::getCurrent(first)), onFirst);
  }
  EXPECT_EQ(getCurrent(), first);
  EXPECT_EQ(take(Stream::getCurrent(second)), take(Stream::getDefault(second)));
  EXPECT_EQ(take(Stream::unpack(onSecond.pack())), onSecond);
}

TEST_F(Doubles, ExternalStreamIsBorrowed) {
  int64_t handle = backend.createForeignStream(/*priority=*/-1);
  Stream stream = take(Stream::getExternal(first, handle));
  EXPECT_EQ(stream.getId(), handle);
  EXPECT_EQ(stream.getPriority(), -1);
  EXPECT_EQ(take(Stream::unpack(stream.pack())), stream);
  std::atomic<int> &runs = enqueueCounter(stream);
  EXPECT_OK(stream.synchronize());
  EXPECT_EQ(runs, 1);
  EXPECT_EQ(backend.streams, 0);

  // Its owner may have destroyed it by now, so the driver is left alone.
  backend.failNext("streamSynchronize");
  EXPECT_OK(first.synchronize());
}

TEST_F(Doubles, EventIsCreatedAtItsFirstRecordAndStaysOnThatDevice) {
  Event event = take(Event::create(SLUICE_EVENT_TIMING));
  Stream stream = makeStream(first);
  EXPECT_EQ(backend.events, 0);
  EXPECT_OK(event.record(stream));
  EXPECT_EQ(backend.events, 1);
  EXPECT_THAT(event.record(makeStream(second)),
              FailsWith("belongs to " + first.str()));
  EXPECT_THAT(
      event.getElapsedTime(record(makeStream(second), SLUICE_EVENT_TIMING)),
      FailsWith("to " + second.str()));
}

TEST_F(Doubles, WaitsAndFailuresCrossDevicesAndBackends) {
  for (auto [from, to] :
       {std::pair{first, second}, {first, device}, {device, first}}) {
    Stream producer = makeStream(from);
    Stream consumer = makeStream(to);
    Gate &gate = hold(producer);
    EXPECT_OK(consumer.wait(record(producer)));
    std::atomic<int> &afterSuccess = enqueueCounter(consumer);
    enqueueFailure(producer, "broke");
    EXPECT_OK(consumer.wait(producer));
    std::atomic<int> &afterFailure = enqueueCounter(consumer);
    EXPECT_FALSE(take(consumer.query()));
    gate.open();
    EXPECT_THAT(consumer.synchronize(), FailsWith("broke"));
    EXPECT_EQ(afterSuccess, 1);
    EXPECT_EQ(afterFailure, 0);
  }
}

TEST_F(Doubles, KernelIsLoadedOnceForEachDeviceAndUnloadedWithItsProgram) {
  SluiceHostKernel nothing = [](const void *, int64_t, SluiceFault *) {
    return 0;
  };
  SluiceKernel kernel = makeKernel(nothing);
  {
    Program shortLived;
    for (Device on : {first, second, first, second})
      EXPECT_OK(makeStream(on).launch(shortLived, makeLaunch(kernel, 0)));
    EXPECT_EQ(backend.loadedKernels, 2);
  }
  EXPECT_EQ(backend.loadedKernels, 0);
}

TEST_F(Doubles, OutOfMemoryEmptiesTheCacheAndThenReports) {
  Allocator allocator = Allocator::get(first);
  Stream stream = makeStream(first);
  Gate &gate = hold(stream);
  EXPECT_OK(stream.fill(allocate(512 << 10, stream).at(), 0, 1, 1));

  // This fits only once the pending block has been waited for and given back.
  std::jthread opener([&] {
    EXPECT_TRUE(eventually(
        [&] { return allocator.getStatistics().outOfMemoryRetries == 1; }));
    gate.open();
  });
  Buffer big = take(allocator.allocate(768 << 10));
  EXPECT_EQ(backend.allocatedBytes, 768u << 10);
  EXPECT_THAT(allocator.allocate(300000),
              FailsWith("out of memory on " + first.str() +
                        ": asked for 300000 bytes while holding 786432 bytes"));
  EXPECT_THAT(allocator.allocate(1, makeStream(second)),
              FailsWith("on a stream of " + second.str()));
}

TEST_F(Doubles, EachDriverErrorNamesItsCallAndLeavesNothingBehind) {
  auto check = [&](const char *entry, const char *action, auto operation) {
    backend.failNext(entry);
    EXPECT_THAT(operation(), AllOf(FailsWith(first.str() + ": " + action),
                                   FailsWith("failed: injected")));
    EXPECT_OK(operation()) << entry;
  };
  check("deviceOpen", "initialising", [&] { return first.init(); });
  check("streamCreate", "creating a stream",
        [&] { return Stream::getFromPool(first); });
  check("memoryAllocate", "allocating",
        [&] { return Allocator::get(first).allocate(1); });

  Stream stream = makeStream(first);
  Stream waiter = makeStream(first);
  Buffer buffer = allocate(2, stream);
  Event event = take(Event::create());
  auto launchOne = [&] {
    return launchTiles(stream, 1, [](int64_t, SluiceFault *) { return 0; });
  };
  check("kernelLoad", "loading kernel 'test'", launchOne);
  check("launch", "launching", launchOne);
  check("fill", "filling", [&] { return stream.fill(buffer.at(), 0, 1, 2); });
  check("copy", "copying",
        [&] { return stream.copy(buffer.at(), buffer.at(1), 1, 3); });
  check("eventCreate", "creating an event",
        [&] { return event.record(stream); });
  check("eventRecord", "recording", [&] { return event.record(stream); });
  check("streamWaitEvent", "waiting", [&] { return waiter.wait(event); });
  check("callback", "waiting", [&] { return waiter.wait(event); });
  check("eventQuery", "querying an event", [&] { return event.query(); });
  check("streamQuery", "querying a stream", [&] { return stream.query(); });
  check("eventSynchronize", "synchronizing an event",
        [&] { return event.synchronize(); });
  check("streamSynchronize", "synchronizing a stream",
        [&] { return stream.synchronize(); });
}
