//===- TraceTest.cpp - Starting and stopping traces -----------------------===//

#include "sluice-cpp/Trace.h"
#include "Runtime/Harness/BackendDouble.h"
#include "Runtime/Harness/Fixtures.h"
#include "Runtime/Harness/TraceFile.h"
#include "sluice/Runtime/SyncDebug.h"
#include "sluice/Runtime/Trace.h"

#include <thread>

using namespace sluice;
using namespace sluice::runtime;
using testing::HasSubstr;
using testing::SizeIs;

static Device getCPU() { return take(Device::get("cpu")); }

using Traces = RuntimeTest;

TEST_F(Traces, RunOneAtATime) {
  TraceFile file, other("other");
  EXPECT_EQ(sluice_trace_stop(), SLUICE_FAILED_PRECONDITION);
  EXPECT_EQ(sluice_trace_start(nullptr, 0), SLUICE_INVALID_ARGUMENT);
  EXPECT_THAT(api::Trace::start("/dev/null/t").status().message(),
              HasSubstr("cannot write the trace '/dev/null/t'"));
  {
    api::Trace running = api::Trace::start(file.path).orThrow();
    EXPECT_TRUE(sluice_trace_is_running());
    EXPECT_THAT(trace::start(other.path), FailsWith("already running"));
  }
  EXPECT_FALSE(sluice_trace_is_running());
  EXPECT_TRUE(file.isComplete());
  EXPECT_FALSE(std::filesystem::exists(other.path));
}

TEST_F(Traces, CountWhatDoesNotFit) {
  constexpr int kFills = 1000;
  Stream stream = makeStream();
  Buffer buffer = allocate(4, stream);
  TraceFile file;
  EXPECT_OK(trace::start(file.path, /*maxBytes=*/20'000));
  for (int i = 0; i < kFills; ++i)
    EXPECT_OK(stream.fill(buffer.at(), 0, 4, 1));
  EXPECT_OK(trace::stop());
  size_t kept = file.find(R"("cat":"fill")").size();
  EXPECT_THAT(kept, testing::AllOf(testing::Gt(0), testing::Lt(kFills / 2)));
  EXPECT_EQ(getNumber(file.findOne("were dropped"), "count"), kFills - kept);
}

TEST_F(Traces, UseTheHostsClockOnADeviceWithoutOne) {
  BackendDouble &backend = BackendDouble::create();
  SluiceBackend table = backend.getTable();
  table.eventElapsedTime = nullptr;
  EXPECT_OK(registerBackend(table));
  Stream stream = makeStream(backend.getDevice(), /*priority=*/-2);
  TraceFile file;
  EXPECT_OK(trace::start(file.path));
  enqueue(stream,
          [] { std::this_thread::sleep_for(std::chrono::milliseconds(20)); });
  EXPECT_OK(trace::stop());
  EXPECT_THAT(file.findOne("(priority -2)"), HasSubstr(R"("clock":"host")"));
  EXPECT_GE(getNumber(file.findOne(R"("cat":"host call")"), "dur"), 20'000);
}

TEST_F(Traces, CountWorkThatADriverCannotTime) {
  BackendDouble &backend = BackendDouble::createAndRegister();
  Stream stream = makeStream(backend.getDevice());
  TraceFile file;
  EXPECT_OK(trace::start(file.path));
  backend.failNext("eventRecord");
  std::atomic<int> &runs = enqueueCounter(stream);
  EXPECT_OK(stream.synchronize());
  EXPECT_OK(trace::stop());
  EXPECT_EQ(runs, 1);
  EXPECT_THAT(file.findOne("1 events were dropped"), HasSubstr("not be timed"));
}

TEST_F(Traces, EscapeTheNamesOfKernels) {
  SluiceKernel kernel = makeKernel([](auto...) { return 0; });
  kernel.name = "a\"\\\n\xFF";
  Stream stream = makeStream();
  TraceFile file;
  EXPECT_OK(trace::start(file.path));
  EXPECT_OK(stream.launch(program, makeLaunch(kernel, /*arguments=*/0L)));
  EXPECT_OK(trace::stop());
  EXPECT_THAT(file.find(R"("name":"a\"\\\u000a\ufffd")"), SizeIs(1));
}

TEST_F(Traces, StartAndStopWhileOtherThreadsWork) {
  std::atomic<int> rounds = 0;
  Stream shared = makeStream();
  std::vector<std::jthread> threads;
  for (Stream own : {makeStream(), makeStream()})
    threads.emplace_back([&, own](const std::stop_token &stop) {
      for (; !stop.stop_requested(); ++rounds) {
        Buffer buffer = allocate(4, own);
        EXPECT_OK(own.fill(buffer.at(), 0, 4, 1));
        EXPECT_OK(shared.wait(own));
        EXPECT_OK(own.synchronize());
      }
    });
  TraceFile file;
  for (int i = 0; i < 10; ++i) {
    EXPECT_OK(trace::start(file.path, /*maxBytes=*/100'000));
    EXPECT_TRUE(eventually([&, goal = rounds + 5] { return rounds >= goal; }));
    EXPECT_OK(trace::stop());
    EXPECT_TRUE(file.isComplete());
    EXPECT_FALSE(file.find(R"("ph":"f")").empty());
  }
}

FRESH_PROCESS_TEST(TraceVariable, LosesToTheAPI) {
  setenv("SLUICE_TRACE", "/dev/null/t", 1);
  EXPECT_THAT(getCPU().init(), FailsWith("SLUICE_TRACE: cannot write"));
  TraceFile file;
  EXPECT_OK(trace::start(file.path));
  EXPECT_OK(trace::stop());
  EXPECT_OK(getCPU().init());
  EXPECT_FALSE(trace::isRunning());
}

FRESH_PROCESS_TEST(TraceVariable, HandsOverToTheAPI) {
  TraceFile first("first"), second("second");
  setenv("SLUICE_TRACE", (testing::TempDir() + "sluice-first-%p.json").c_str(),
         1);
  EXPECT_OK(getCPU().synchronize());
  EXPECT_OK(trace::start(second.path));
  EXPECT_THAT(first.find("synchronize device"), SizeIs(1));
  EXPECT_OK(trace::stop());
  EXPECT_TRUE(second.isComplete());
  EXPECT_TRUE(second.find("synchronize device").empty());
}

FRESH_PROCESS_TEST(TraceVariable, GivesEachProcessItsOwnFile) {
  TraceFile file;
  setenv("SLUICE_TRACE", file.path.c_str(), 1);
  EXPECT_OK(trace::startFromEnvironment());
  EXPECT_TRUE(passesInChild([&] {
    EXPECT_FALSE(trace::isRunning());
    EXPECT_THAT(trace::start(file.path), FailsWith("another process"));
    std::string warning;
    setWarningHandler([&](std::string_view text) { warning = text; });
    EXPECT_OK(getCPU().synchronize());
    EXPECT_OK(trace::stop());
    std::string own = std::filesystem::path(file.path).replace_extension(
        concat(getpid(), ".json"));
    EXPECT_THAT(warning, HasSubstr(own));
    EXPECT_GT(std::filesystem::file_size(own), 0u);
    std::filesystem::remove(own);
  }));
  EXPECT_EQ(std::filesystem::file_size(file.path), 0u);
  EXPECT_OK(trace::stop());
  EXPECT_TRUE(file.isComplete());
}

FRESH_PROCESS_TEST(TraceAtExit, IsWrittenEvenIfWorkNeverEnds) {
  TraceFile file;
  EXPECT_TRUE(passesInChild([&] {
    static std::atomic<bool> started = false;
    EXPECT_OK(trace::start(file.path));
    Program program;
    auto block = [](SluiceCall *, const void *) {
      started = true;
      return pause();
    };
    EXPECT_OK(take(Stream::getDefault(getCPU())).hostCall(program, block, {}));
    EXPECT_TRUE(eventually([] { return started.load(); }));
    std::exit(0);
  }));
  EXPECT_TRUE(file.isComplete());
  EXPECT_THAT(file.find("1 events were dropped"), SizeIs(1));
}
