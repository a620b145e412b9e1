//===- CheckRaces.cpp - Report or repair missing waits --------------------===//

#include "sluice/Analysis/Races.h"
#include "sluice/Dialect/Passes.h"
#include "sluice/Dialect/SluiceOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "llvm/Support/FormatVariadic.h"

namespace sluice {
#define GEN_PASS_DEF_CHECKRACESPASS
#include "sluice/Dialect/Passes.h.inc"
} // namespace sluice

using namespace mlir;
using namespace sluice;

/// A wait can mend one path and leave another, so repairing is repeated.
constexpr unsigned kMaxRepairRounds = 16;

/// The stream that the op of `party` names, if it names one.
static Value getNamedStream(const Party &party) {
  if (party.agent != Party::Stream)
    return nullptr;
  return *llvm::find_if(party.site->getOperands(), [](Value operand) {
    return isa<StreamType>(operand.getType());
  });
}

static bool isCallersWork(const Party &party) {
  return isa<func::FuncOp>(party.site);
}

//===----------------------------------------------------------------------===//
// Diagnostics
//===----------------------------------------------------------------------===//

static StringRef describe(AccessKind kind) {
  switch (kind) {
  case AccessKind::Read:
    return "read";
  case AccessKind::Write:
    return "write";
  case AccessKind::Atomic:
    return "atomic update";
  case AccessKind::Free:
    return "dealloc";
  }
  llvm_unreachable("unknown kind of access");
}

static std::string describe(Value buffer) {
  if (!buffer)
    return "a buffer";
  if (auto global = buffer.getDefiningOp<memref::GetGlobalOp>())
    return ("@" + global.getName()).str();
  auto argument = dyn_cast<BlockArgument>(buffer);
  if (argument && argument.getOwner()->isEntryBlock() &&
      isa<func::FuncOp>(argument.getOwner()->getParentOp()))
    return llvm::formatv("argument #{0}", argument.getArgNumber());
  return "a buffer";
}

static std::string describeProblem(const Hazard &hazard) {
  const auto &[kind, later, earlier, doubt, subject, bytes, stream] = hazard;
  std::string memory = describe(subject);
  if (bytes != Interval())
    memory +=
        llvm::formatv(" (within bytes {0} to {1})", bytes.low, bytes.high);
  StringRef race = hazard.isCertain() ? "race" : "possible race";
  bool isHost = later.agent == Party::Host;
  switch (kind) {
  case Hazard::Race:
    return llvm::formatv(
        "{0} on {1}: this {2}{3} does not wait for {4}", race, memory,
        describe(later.kind), isHost ? " by the host" : "",
        isCallersWork(earlier)
            ? "the caller's work on the current stream"
            : llvm::formatv("an earlier {0} on {1} stream",
                            describe(earlier.kind), isHost ? "a" : "another")
                  .str());
  case Hazard::Return:
    return llvm::formatv(
        "{0} with the caller: this return breaks the calling convention, since "
        "work on {1} {2}",
        race, memory,
        isHost ? "in host memory has not been synchronized"
               : "has not been joined to the current stream");
  case Hazard::ScopeEnd:
    return llvm::formatv(
        "{0} on stack memory: it ends here, before the work that uses it",
        race);
  case Hazard::UseAfterFree:
    return llvm::formatv("{0}use after dealloc: this {1} {2} that was freed",
                         hazard.isCertain() ? "" : "possible ",
                         isa<func::ReturnOp>(later.site)  ? "returns"
                         : later.kind == AccessKind::Free ? "frees again"
                                                          : "uses",
                         memory == "a buffer" ? memory : memory + ", a buffer");
  case Hazard::NeverRecorded:
    return "this waits for an event that is never recorded before it, so it "
           "orders nothing";
  case Hazard::NotFollowed:
    return "cannot check this function for races";
  }
  llvm_unreachable("unknown kind of hazard");
}

/// Values have lost their names, so the notes show where the streams come from.
static void addRepair(InFlightDiagnostic &diagnostic, const Hazard &hazard) {
  const Party &later = hazard.later, &earlier = hazard.earlier;
  Value waiter = getNamedStream(later), other = hazard.earlierStream;
  if (!other && earlier.agent == Party::Stream) {
    diagnostic.attachNote(earlier.statement->getLoc())
        << "to wait for it, insert a 'sluice.stream.synchronize' of its stream "
           "after this, since that stream is out of scope later";
    return;
  }
  StringRef awaited = earlier.agent == Party::Stream
                          ? "the stream of the earlier access"
                          : "the current stream";
  Diagnostic &note = diagnostic.attachNote(later.site->getLoc());
  if (later.agent == Party::Host)
    note << "to wait for it, insert a 'sluice.stream.synchronize' of "
         << awaited << " before this";
  else
    note << "to wait for it, insert a 'sluice.stream.wait_stream' before this, "
         << "in which " << (waiter ? "this op's" : "the current")
         << " stream waits for " << awaited;
  if (waiter)
    diagnostic.attachNote(waiter.getLoc())
        << "this is the stream that must wait";
  if (other)
    diagnostic.attachNote(other.getLoc()) << "this is the stream to wait for";
}

/// Notes how control comes to an access, and where within its op it lies.
static void addContext(InFlightDiagnostic &diagnostic, const Party &party) {
  if (party.op->getLoc() != party.site->getLoc())
    diagnostic.attachNote(party.op->getLoc())
        << "the " << describe(party.kind) << " itself is here";
  for (Operation *call : llvm::reverse(party.calls))
    diagnostic.attachNote(call->getLoc()) << "called from here";
}

static bool isError(const Hazard &hazard) {
  return hazard.isCertain() && hazard.kind != Hazard::NeverRecorded;
}

static void emit(const Hazard &hazard, bool isOurFault) {
  const Party &later = hazard.later, &earlier = hazard.earlier;
  Location loc = later.site->getLoc();
  InFlightDiagnostic diagnostic =
      isError(hazard) ? emitError(loc) : emitWarning(loc);
  if (isOurFault)
    diagnostic << "a bug in Sluice, not in the program: its passes introduced "
               << (hazard.lacksWait() ? "a " : "");
  diagnostic << describeProblem(hazard);
  if (!hazard.isCertain())
    diagnostic << "; " << hazard.doubt;
  addContext(diagnostic, later);

  if (earlier.site && isCallersWork(earlier)) {
    diagnostic.attachNote(earlier.site->getLoc())
        << "arguments in device memory are ready only on the stream that is "
           "current on entry";
  } else if (earlier.site) {
    bool isLooped = earlier.site == later.site ||
                    (earlier.site->getBlock() == later.site->getBlock() &&
                     later.site->isBeforeInBlock(earlier.site));
    diagnostic.attachNote(earlier.site->getLoc())
        << "the earlier " << describe(earlier.kind) << " is here"
        << (isLooped && earlier.calls == later.calls
                ? ", in an earlier iteration"
                : "");
    addContext(diagnostic, earlier);
  }
  if (hazard.subject && hazard.subject.getDefiningOp())
    diagnostic.attachNote(hazard.subject.getLoc())
        << (hazard.kind == Hazard::NeverRecorded ? "the event" : "the buffer")
        << " comes from here";
  if (hazard.lacksWait() && !isOurFault)
    addRepair(diagnostic, hazard);
}

//===----------------------------------------------------------------------===//
// Repairs
//===----------------------------------------------------------------------===//

static Value createCurrentStream(OpBuilder &builder, Location loc) {
  return StreamCurrentOp::create(builder, loc,
                                 DeviceCurrentOp::create(builder, loc));
}

static Value getStream(OpBuilder &builder, const Party &party) {
  Value named = getNamedStream(party);
  return named ? named : createCurrentStream(builder, party.site->getLoc());
}

namespace {
class Repairer {
public:
  /// Gives whether it inserted anything.
  bool repair(const Hazard &hazard);

private:
  /// The stream that is current when `function` starts.
  Value getEntryStream(func::FuncOp function);

  DenseMap<Operation *, Value> entryStreams;
  DenseSet<std::pair<Operation *, Value>> inserted;
};
} // namespace

Value Repairer::getEntryStream(func::FuncOp function) {
  Value &stream = entryStreams[function];
  auto builder = OpBuilder::atBlockBegin(&function.front());
  return stream =
             stream ? stream : createCurrentStream(builder, function.getLoc());
}

bool Repairer::repair(const Hazard &hazard) {
  const Party &later = hazard.later, &earlier = hazard.earlier;
  Location loc = later.site->getLoc();
  Value other = hazard.earlierStream;
  if (isCallersWork(earlier) && later.calls.empty())
    other = getEntryStream(cast<func::FuncOp>(earlier.site));

  OpBuilder builder(later.statement);
  if (other && later.statement->getParentOfType<func::FuncOp>()) {
    if (!inserted.insert({later.statement, other}).second)
      return false;
    if (later.agent == Party::Host)
      StreamSynchronizeOp::create(builder, loc, other);
    else
      StreamWaitStreamOp::create(builder, loc, getStream(builder, later),
                                 other);
    return true;
  }

  // The stream is out of reach, so the host waits for it while it is not.
  if (!inserted.insert({earlier.statement, nullptr}).second)
    return false;
  if (isCallersWork(earlier)) {
    other = getEntryStream(cast<func::FuncOp>(earlier.site));
    builder.setInsertionPointAfterValue(other);
  } else {
    builder.setInsertionPointAfter(earlier.statement);
    other = getStream(builder, earlier);
  }
  StreamSynchronizeOp::create(builder, earlier.site->getLoc(), other);
  return true;
}

namespace {
struct CheckRaces : sluice::impl::CheckRacesPassBase<CheckRaces> {
  using Base::Base;
  void runOnOperation() override;
};
} // namespace

void CheckRaces::runOnOperation() {
  SearchOptions options{fix, copiesHostMemory};
  // Unordered atomic updates are no mistake, so they are ordered unasked.
  auto isToMend = [&](const Hazard &hazard) {
    return fix ? hazard.lacksWait() : hazard.isBetweenAtomics();
  };
  SmallVector<Hazard, 0> hazards = findHazards(getOperation(), options);
  unsigned round = 0;
  for (; round != kMaxRepairRounds; ++round) {
    Repairer repairer;
    unsigned count = llvm::count_if(hazards, [&](const Hazard &hazard) {
      return isToMend(hazard) && repairer.repair(hazard);
    });
    if (count == 0)
      break;
    numInserted += count;
    hazards = findHazards(getOperation(), options);
  }
  if (round == 0)
    markAllAnalysesPreserved();

  for (const Hazard &hazard : hazards) {
    if (isError(hazard))
      signalPassFailure();
    if (isError(hazard) || !recheck)
      emit(hazard, recheck);
  }
}
