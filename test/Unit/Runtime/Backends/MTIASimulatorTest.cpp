//===- MTIASimulatorTest.cpp - What the simulator adds --------------------===//
//
// The conformance suite holds it to the semantics. The simulator reads its
// settings once, so each test starts it in a process of its own.
//
//===----------------------------------------------------------------------===//

#include "Runtime/Harness/Fixtures.h"
#include "sluice/Runtime/Plugins.h"
#include "sluice/Support/Strings.h"

#include <set>
#include <sys/mman.h>

using namespace sluice;
using namespace sluice::runtime;
using testing::AllOf;
using testing::HasSubstr;

static constexpr const char *kSeed = "SLUICE_MTIA_SIM_SEED";
static constexpr const char *kFailCall = "SLUICE_MTIA_SIM_FAIL_CALL";

/// Chooses the simulator, with at most one of its variables set.
static void configure(const char *variable = kSeed,
                      const std::string &value = "") {
  unsetenv(kSeed);
  unsetenv(kFailCall);
  setenv(variable, value.c_str(), 1);
  EXPECT_OK(setMTIALibrary("libsluice_mtia_sim.so"));
}

/// What `body` returns in a forked child that has `variable` set to `value`.
static std::string getOutcome(const char *variable, int value,
                              const std::function<std::string()> &body) {
  constexpr size_t kSize = 4096;
  auto *shared =
      static_cast<char *>(mmap(nullptr, kSize, PROT_READ | PROT_WRITE,
                               MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  EXPECT_TRUE(passesInChild([&] {
    configure(variable, concat(value));
    body().copy(shared, kSize - 1);
  }));
  std::string outcome = shared;
  munmap(shared, kSize);
  return outcome;
}

namespace {
class MTIASimulator : public RuntimeTest {
protected:
  /// Runs `body` with `device` as device 0 of an unseeded simulator.
  void simulate(const std::function<void()> &body) {
    inFreshProcess([&] {
      configure();
      device = take(Device::get("mtia"));
      body();
    });
  }

  /// The distinct results of `body` under seeds from 0 on.
  std::set<std::string> getOutcomes(const std::function<std::string()> &body) {
    std::set<std::string> outcomes;
    for (int seed = 0; seed < 24; ++seed)
      outcomes.insert(getOutcome(kSeed, seed, [&] {
        device = take(Device::get("mtia"));
        return body();
      }));
    return outcomes;
  }

  /// One stream fills a buffer with 'a', 'b' and 'c', and another reads it.
  std::string produceAndConsume(bool waits) {
    Stream producer = makeStream();
    Stream consumer = makeStream();
    Buffer buffer = allocate(1, producer);
    EXPECT_OK(producer.fill(buffer.at(), 'a', 1, 1));
    EXPECT_OK(consumer.wait(producer));
    EXPECT_OK(producer.fill(buffer.at(), 'b', 1, 1));
    EXPECT_OK(producer.fill(buffer.at(), 'c', 1, 1));
    if (waits)
      EXPECT_OK(consumer.wait(producer));
    return {static_cast<char>(download(consumer, buffer).front())};
  }
};
} // namespace

TEST_F(MTIASimulator, SaysWhatItIsAndIsNeverTheDefault) {
  simulate([&] {
    EXPECT_EQ(getDeviceCount("mtia"), 2);
    EXPECT_EQ(device.getKind(), DeviceKind::Simulator);
    EXPECT_THAT(device.getDescription(), HasSubstr("simulator"));
    EXPECT_NE(getDefaultDevice().getType(), "mtia");
  });
}

TEST_F(MTIASimulator, RefusesMemoryOfTheWrongPlace) {
  simulate([&] {
    constexpr int64_t kFrom = SLUICE_COPY_FROM_DEVICE;
    constexpr int64_t kTo = SLUICE_COPY_TO_DEVICE;
    Stream stream = makeStream();
    Buffer own = allocate(256, stream);
    Buffer other = allocate(256, makeStream(take(Device::get("mtia:1"))));
    Buffer host = take(Allocator::getHost().allocate(256));
    SluiceKernel kernel =
        makeKernel([](const void *, int64_t, SluiceFault *) { return 0; });

    for (auto [wrong, cause] : {std::pair{&host, "but is host memory"},
                                {&other, "but is memory of mtia:1"}}) {
      void *listed = wrong->data();
      SluiceLaunch launch = makeLaunch(kernel, listed);
      launch.allocations = &listed;
      launch.allocationCount = 1;
      for (const Status &status :
           {stream.launch(program, launch), stream.fill(wrong->at(), 0, 1, 1),
            stream.copy(wrong->at(), host.at(), 1, kFrom),
            stream.copy(host.at(), wrong->at(), 1, kTo),
            stream.copy(wrong->at(), wrong->at(1), 1, kFrom | kTo)})
        EXPECT_THAT(status, AllOf(FailsWith("must be memory of mtia:0"),
                                  FailsWith(cause)));
    }
    EXPECT_THAT(stream.copy(own.at(), own.at(1), 1, kTo),
                FailsWith("the source must be host memory"));
    EXPECT_THAT(stream.fill(own.at(250), 0, 4, 2),
                FailsWith("runs 2 bytes past the end"));
    EXPECT_EQ(download(stream, own), std::vector<uint8_t>(256, 0xff));
  });
}

TEST_F(MTIASimulator, DeviceAddressFaultsInHostCodeAndUnlistedKernels) {
  for (bool inKernel : {false, true}) {
    auto touch = [&] {
      configure();
      Stream stream = makeStream(take(Device::get("mtia")));
      Buffer buffer = allocate(1, stream);
      download(stream, buffer);
      std::cerr << "touching\n";
      auto write = [&](int64_t) {
        *static_cast<volatile char *>(buffer.data()) = 0;
      };
      inKernel ? launch(stream, 1, write) : write(0);
      EXPECT_OK(stream.synchronize());
    };
    EXPECT_DEATH(touch(), "touching");
  }
}

TEST_F(MTIASimulator, UrgentWorkGetsTheNextFreeEngine) {
  simulate([&] {
    constexpr int kEngines = 4;
    Gate &occupied = makeGate(kEngines);
    std::vector<Gate *> engines;
    for (int i = 0; i < kEngines; ++i) {
      Gate *gate = engines.emplace_back(&makeGate());
      launch(makeStream(), 1, [&occupied, gate](int64_t) {
        occupied.open();
        gate->wait();
      });
    }
    occupied.wait();

    std::vector<int> order;
    Gate &done = makeGate(4);
    for (int priority : {0, -2, -3, -1})
      launch(makeStream(priority), 1, [&, priority](int64_t) {
        order.push_back(priority);
        done.open();
      });
    engines.front()->open();
    done.wait();
    EXPECT_EQ(order, (std::vector{-3, -2, -1, 0}));
    TearDown();
  });
}

TEST_F(MTIASimulator, SeedsShowAMissingWaitAndNeverChangeACorrectProgram) {
  inFreshProcess([&] {
    EXPECT_THAT(getOutcomes([&] { return produceAndConsume(false); }),
                testing::IsSupersetOf({"a", "c"}));
    EXPECT_THAT(getOutcomes([&] { return produceAndConsume(true); }),
                testing::ElementsAre("c"));
  });
}

TEST_F(MTIASimulator, SeedsShowAMissingSynchronization) {
  inFreshProcess([&] {
    auto forgetOne = [&] {
      std::atomic<int> &runs = enqueueCounter(makeStream());
      Stream other = makeStream();
      enqueueCounter(other);
      EXPECT_OK(other.synchronize());
      return concat(runs.load());
    };
    EXPECT_THAT(getOutcomes(forgetOne), testing::ElementsAre("0", "1"));
  });
}

TEST_F(MTIASimulator, EachCallCanBeMadeToFailAndIsNamed) {
  auto run = []() -> Status {
    SLUICE_TRY_ASSIGN(Device mtia, Device::get("mtia"));
    SLUICE_TRY_ASSIGN(Stream stream, Stream::getFromPool(mtia));
    SLUICE_TRY_ASSIGN(Buffer buffer, Allocator::get(mtia).allocate(1));
    SLUICE_TRY(stream.fill(buffer.at(), 0, 1, 1));
    return stream.synchronize();
  };
  inFreshProcess([&] {
    auto getMessage = [&] { return std::string(run().message()); };
    int number = 0;
    for (const char *entry :
         {"probe", "deviceDescribe", "deviceDescribe", "deviceOpen",
          "streamCreate", "memoryAllocate", "fill", "streamSynchronize"}) {
      ++number;
      EXPECT_THAT(
          getOutcome(kFailCall, number, getMessage),
          HasSubstr(concat("call ", number, " (", entry, "), as ", kFailCall)));
    }
    EXPECT_EQ(getOutcome(kFailCall, number + 1, getMessage), "");
  });
}

TEST_F(MTIASimulator, ValueThatIsNotUnderstoodIsNamed) {
  for (auto [variable, value] : {std::pair{kSeed, "seven"},
                                 {kSeed, "-1"},
                                 {kSeed, "18446744073709551616"},
                                 {kFailCall, "3x"},
                                 {kFailCall, "0"}})
    inFreshProcess([&] {
      configure(variable, value);
      EXPECT_THAT(Device::get("mtia"),
                  FailsWith(concat(variable, " is '", value, "'")));
    });
}
