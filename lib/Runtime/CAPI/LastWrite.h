//===- LastWrite.h - The work that wrote an array -------------------------===//
//
// A stream forgets a failure once it has returned it, but the memory that its
// skipped work should have written stays meaningless. So that memory keeps the
// epoch of the work, as an event does.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_LIB_RUNTIME_CAPI_LASTWRITE_H
#define SLUICE_LIB_RUNTIME_CAPI_LASTWRITE_H

#include "ADT/SpinLock.h"
#include "Epoch.h"
#include "sluice-c/Runtime.h"

#include <optional>

namespace sluice::runtime {

/// The work of a stream up to a ticket. The default is work that has succeeded.
struct Write {
  /// What the calling thread has enqueued on `stream` after the ticket `since`.
  static Write findOwn(const SluiceStream &stream, Ticket since);

  /// Null unless the work is known to have failed, or to have been skipped.
  Failure *getFailure() const {
    return epoch && epoch->hasFailedBy(ticket) ? epoch->getFailure().get()
                                               : nullptr;
  }
  /// The failure, once some waiter has had it. Before that the stream still has
  /// it, and passes it on to whatever comes after the work.
  Status checkReported() const {
    Failure *failure = getFailure();
    return failure && failure->wasReported() ? failure->peek() : Status();
  }

  Ref<Epoch> epoch;
  Ticket ticket = 0;
};

/// Safe to use from any thread.
class LastWrite {
public:
  /// A function may read an argument that it writes, or may not. If its call is
  /// lost, the array still holds what it held, so the call may be made again.
  enum class Kind : bool { Whole, InPlace };

  void set(Write write, Kind kind);
  /// The write that an access of this kind depends on, if it may have failed.
  Write get(Kind kind);

private:
  SpinLock lock;
  Write whole;
  /// The last such write since then.
  std::optional<Write> inPlace;
};

/// Says that `write` is the last one of `array`.
void noteWrite(const SluiceArray &array, Write write,
               LastWrite::Kind kind = LastWrite::Kind::Whole);

/// As LastWrite::get, for an array that Sluice is about to read. Only device
/// memory that Sluice allocated counts: its caller may well have written any
/// other by itself.
Write findWrite(const SluiceArray &array,
                LastWrite::Kind kind = LastWrite::Kind::Whole);

} // namespace sluice::runtime

#endif // SLUICE_LIB_RUNTIME_CAPI_LASTWRITE_H
