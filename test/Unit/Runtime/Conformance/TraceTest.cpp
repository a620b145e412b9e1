//===- TraceTest.cpp - What a trace says of a device ----------------------===//

#include "sluice/Runtime/Trace.h"
#include "Runtime/Conformance/Suite.h"
#include "Runtime/Harness/Replayed.h"
#include "Runtime/Harness/TraceFile.h"

#include <thread>

using namespace sluice;
using namespace sluice::runtime;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

CONFORMANCE_SUITE(Tracing);

TEST_P(Tracing, ArrowsLeadFromTheRecordToTheWaiter) {
  Stream held = makeStream(), waiter = makeStream();
  Buffer buffer = allocate(64, waiter);
  TraceFile file;
  EXPECT_OK(trace::start(file.path));
  Gate &gate = hold(held);
  EXPECT_OK(waiter.wait(held));
  EXPECT_OK(waiter.fill(buffer.at(), 0, 4, 16));
  gate.open();
  EXPECT_OK(trace::stop());

  std::string hostCall = file.findOne(R"("cat":"host call")");
  std::string fill = file.findOne(R"("cat":"fill")");
  std::string start = file.findOne(R"("ph":"s")");
  std::string finish = file.findOne(R"("ph":"f")");
  EXPECT_EQ(getNumber(start, "tid"), getNumber(hostCall, "tid"));
  EXPECT_EQ(getNumber(finish, "tid"), getNumber(fill, "tid"));
  EXPECT_LT(getEnd(hostCall), getNumber(start, "ts"));
  EXPECT_LT(getNumber(start, "ts"), getNumber(finish, "ts"));
  EXPECT_LT(getNumber(finish, "ts"), getNumber(fill, "ts"));
}

TEST_P(Tracing, WorkLastsAsLongAsItRuns) {
  Stream stream = makeStream();
  TraceFile file;
  EXPECT_OK(trace::start(file.path));
  enqueue(stream,
          [] { std::this_thread::sleep_for(std::chrono::milliseconds(20)); });
  EXPECT_OK(trace::stop());
  // A device's clock may be coarse.
  EXPECT_GE(getNumber(file.findOne(R"("cat":"host call")"), "dur"), 19'000);
}

TEST_P(Tracing, ShowsFailuresAndLeavesThemToTheNextWait) {
  Stream stream = makeStream();
  TraceFile file;
  EXPECT_OK(trace::start(file.path));
  Gate &gate = hold(stream);
  enqueueFailure(stream, "broken");
  enqueueCounter(stream);
  gate.open();
  EXPECT_OK(trace::stop());
  EXPECT_THAT(stream.synchronize(), FailsWith("broken"));
  EXPECT_THAT(file.find(R"("cat":"host call")"),
              testing::ElementsAre(testing::Not(HasSubstr("failure")),
                                   HasSubstr(R"("failure":"broken")"),
                                   HasSubstr(R"("skipped":true)")));
}

TEST_P(Tracing, ArrowsCrossBackendsAndNeedATracedRecord) {
  Stream stream = makeStream(), onHost = makeStream(take(Device::get("cpu")));
  Event early = record(onHost);
  TraceFile file;
  EXPECT_OK(trace::start(file.path));
  EXPECT_OK(stream.wait(early));
  EXPECT_OK(onHost.wait(stream));
  EXPECT_OK(trace::stop());
  EXPECT_THAT(file.find(R"("ph":"X","name":"wait")"), SizeIs(2));
  EXPECT_LT(getNumber(file.findOne(R"("ph":"s")"), "ts"),
            getNumber(file.findOne(R"("ph":"f")"), "ts"));
}

TEST_P(Tracing, ShowsEachPieceOfWorkThatWouldBeReplayed) {
  Stream stream = makeStream();
  Buffer buffer = allocate(64, stream);
  auto call = [&] {
    ReplayedCall replayed(program, stream);
    for (uint32_t value : {1, 2, 3})
      replayed.fill(stream, buffer.data(), value, 16);
    EXPECT_OK(replayed.finish());
  };
  for (int pass = 0; pass <= kWarmUpPasses; ++pass)
    call();
  TraceFile file;
  EXPECT_OK(trace::start(file.path));
  call();
  EXPECT_OK(trace::stop());
  EXPECT_THAT(file.find(R"("location":"a.mlir:1:1","bytes":64)"), SizeIs(3));
  EXPECT_THAT(file.find("were dropped"), IsEmpty());
}
