//===- Event.h - Points in a stream's work --------------------------------===//
//
// The rules at the top of Sluice.h apply. An event belongs to the device of its
// first record, and is complete until then. If work before the record fails,
// whoever queries the event or waits for it gets the error.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_C_EVENT_H
#define SLUICE_C_EVENT_H

#include "sluice-c/Stream.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct SluiceEvent SluiceEvent;

/// The caller owns the event. `options` may be null.
SLUICE_API int32_t sluice_event_create(const SluiceEventOptions *options,
                                       SluiceEvent **event);

/// It does not wait, and waits that are already enqueued stay in force.
SLUICE_API void sluice_event_free(SluiceEvent *event);

/// Null before the first record.
SLUICE_API SluiceDevice *sluice_event_device(const SluiceEvent *event);

/// Marks the work that `stream` holds now, replacing any earlier record.
SLUICE_API int32_t sluice_event_record(SluiceEvent *event,
                                       SluiceStream *stream);

/// Orders the later work of `stream`, on any device, after the event's present
/// record.
SLUICE_API int32_t sluice_stream_wait_event(SluiceStream *stream,
                                            SluiceEvent *event);

SLUICE_API int32_t sluice_event_query(SluiceEvent *event, bool *done);

/// See SLUICE_HERE for `location`.
SLUICE_API int32_t sluice_event_synchronize(SluiceEvent *event,
                                            const char *location);

/// Both events must be timed, recorded on one device, and complete.
SLUICE_API int32_t sluice_event_get_elapsed_time(SluiceEvent *start,
                                                 SluiceEvent *end,
                                                 double *milliseconds);

/// Names a recorded, interprocess event to other processes.
SLUICE_API int32_t sluice_event_export(SluiceEvent *event,
                                       SluiceEventHandle *handle);

/// Follows an event of another process, which must outlive the result. The
/// caller owns it. It cannot be recorded, and carries order but no failures.
SLUICE_API int32_t sluice_event_import(SluiceDevice *device,
                                       const SluiceEventHandle *handle,
                                       SluiceEvent **event);

#ifdef __cplusplus
}
#endif

#endif // SLUICE_C_EVENT_H
