//===- StreamOrder.cpp - Records and waits between streams ----------------===//

#include "DeviceState.h"
#include "Memory/Reclaim.h"
#include "StreamState.h"
#include "Trace/Hooks.h"

using namespace sluice;
using namespace sluice::runtime;

namespace {
/// What a wait does in stream order, once the awaited work is done. It holds a
/// reference to each object that it points to.
struct WaitEpilogue {
  /// Set if the native event belongs to another backend, so that a thread of
  /// the host must wait for it.
  Record *foreign;
  /// Set if a failure of the work up to `awaited` passes to the waiter.
  Epoch *epoch;
  Ticket awaited;
};
} // namespace

static void finishWait(SluiceTicket ticket, void *, const void *payload) {
  const auto &epilogue = *static_cast<const WaitEpilogue *>(payload);
  auto foreign = Ref<Record>::adopt(epilogue.foreign);
  auto epoch = Ref<Epoch>::adopt(epilogue.epoch);
  if (foreign)
    if (Status status = foreign->drain(); !status.ok())
      ticket.stream->fail(ticket.number, std::move(status));
  if (epoch && epoch->hasFailedBy(epilogue.awaited))
    ticket.stream->fail(ticket.number, epoch->getFailure());
}

bool SluiceStream::isOrderedAfter(Point point) {
  if (point.stream == this)
    return true;
  std::lock_guard lock(stateLock);
  return clock.covers(point);
}

Result<Ref<Record>> SluiceStream::record(int64_t flags) {
  Ref<Record> record;
  SLUICE_TRY(withRoom(device.allocator, [&]() -> Status {
    SLUICE_TRY_ASSIGN(record, device.records.acquire(flags));
    const Involvement &involvement = ThreadState::get().getInvolvement(ordinal);

    std::lock_guard lock(enqueueLock);
    admit();
    record->mark = trace::isOn() ? trace::addRecord(*this) : 0;
    SLUICE_TRY(recordNativeEvent(device, record->native, native));
    record->point = getTail();
    record->lastFallible = lastFallible;
    // Work of this thread may have been lost before another one recovered.
    record->epoch = involvement.hasLostWork() ? involvement.epoch : epoch;
    record->clock = clock;
    return {};
  }));
  return record;
}

Status SluiceStream::wait(Record &awaited) {
  return withRoom(device.allocator,
                  [&] { return enqueueWait(awaited, awaited.mayFail()); });
}

Status SluiceStream::orderAfter(Point point) {
  if (isOrderedAfter(point) || point.stream->hasCompleted(point.ticket))
    return {};
  SLUICE_TRY_ASSIGN(Ref<Record> tail, point.stream->record(/*flags=*/0));
  return enqueueWait(*tail, /*inheritFailure=*/false);
}

// A wait is enqueued even on a stream that has failed: whoever synchronizes
// that stream relies on the awaited work being over too.
Status SluiceStream::enqueueWait(Record &awaited, bool inheritFailure) {
  Submission submission(*this, ThreadState::get());
  trace::Bracket traced(*this, trace::Wait{awaited.mark});
  bool isForeign = &awaited.device.backend != &device.backend;
  if (!isForeign && awaited.point.stream != this)
    SLUICE_TRY(device.call<&SluiceBackend::streamWaitEvent>(
        "waiting for an event", native, awaited.native));

  if (isForeign || (inheritFailure && awaited.epoch != epoch)) {
    Ref<Record> foreign(isForeign ? &awaited : nullptr);
    Ref<Epoch> inherited = inheritFailure ? awaited.epoch : Ref<Epoch>();
    WaitEpilogue epilogue{foreign.get(), inherited.get(), awaited.point.ticket};
    SluiceCallback callback{.size = sizeof(callback),
                            .run = finishWait,
                            .context = nullptr,
                            .payload = &epilogue,
                            .payloadSize = sizeof(epilogue),
                            .brief = !isForeign};
    submission.markFallible();
    SLUICE_TRY(device.call<&SluiceBackend::callback>(
        "waiting for an event", native, submission.getTicket(), &callback));
    foreign.release();
    inherited.release();
  }
  SLUICE_TRY(traced.close());

  std::lock_guard lock(stateLock);
  clock.merge(awaited.clock);
  clock.add(awaited.point);
  return {};
}
