//===- Event.h - A point in a stream's work -------------------------------===//

#ifndef SLUICE_RUNTIME_EVENT_H
#define SLUICE_RUNTIME_EVENT_H

#include "sluice-c/Backend.h"
#include "sluice/Runtime/Stream.h"

#include <optional>

namespace sluice::runtime {

/// Owns an event. Every method is safe from any thread, and destroying the
/// event leaves the waits already enqueued in force.
///
/// An event belongs to the device of its first record. Until then it counts as
/// complete. If work before the record fails, whoever queries the event or
/// waits for it gets the error.
class SLUICE_RUNTIME_EXPORT Event {
public:
  /// `flags` are SLUICE_EVENT_*.
  static Result<Event> create(int64_t flags = 0);
  /// Follows an event of another process, which must outlive the result. It
  /// cannot be recorded, and carries order but no failures.
  static Result<Event> importHandle(Device device,
                                    const SluiceEventHandle &handle);

  Event(Event &&other) noexcept
      : handle(std::exchange(other.handle, nullptr)) {}
  Event &operator=(Event other) noexcept {
    std::swap(handle, other.handle);
    return *this;
  }
  ~Event();

  SluiceEvent *getHandle() const { return handle; }
  /// Absent before the first record.
  std::optional<Device> getDevice() const;

  /// Marks the work that `stream` holds now, replacing any earlier record.
  Status record(Stream stream);
  Result<bool> query() const;
  Status synchronize(
      std::source_location location = std::source_location::current()) const;

  /// Milliseconds from this event to `end`. Both must be timed, recorded and
  /// finished.
  Result<double> getElapsedTime(const Event &end) const;

  /// For importHandle(). The event must be interprocess, and recorded.
  Result<SluiceEventHandle> exportHandle() const;

private:
  friend class Call;
  explicit Event(SluiceEvent *handle) : handle(handle) {}

  SluiceEvent *handle;
};

} // namespace sluice::runtime

#endif // SLUICE_RUNTIME_EVENT_H
