//===- Streams.c - Streams, events, sync debugging and traces -------------===//

#include "Tests.h"

static SluiceStream *getCurrentStream(void) {
  SluiceStream *stream = NULL;
  SUCCEEDS(sluice_stream_get_current(device, &stream));
  return stream;
}

static void testKinds(void) {
  SluiceStream *initial, *urgent, *own, *found;
  SUCCEEDS(sluice_stream_get_default(device, &initial));
  SUCCEEDS(sluice_stream_get_external(device, 0, &found));
  REQUIRE(found == initial && getCurrentStream() == initial);
  REFUSES(sluice_stream_get_external(device, 3, &found), "is odd");

  int32_t mostUrgent = 1;
  SUCCEEDS(sluice_device_get_priority_range(device, &mostUrgent));
  SUCCEEDS(sluice_stream_get_pooled(device, SLUICE_PRIORITY_HIGH, &urgent));
  REQUIRE(mostUrgent < 0 && sluice_stream_priority(urgent) == mostUrgent);
  REQUIRE(sluice_stream_device(urgent) == device);
  SUCCEEDS(sluice_stream_get_external(
      device, sluice_stream_native_handle(urgent), &found));
  REQUIRE(found == urgent);

  SUCCEEDS(sluice_stream_create(device, 0, &own));
  SluicePackedStream packed;
  SUCCEEDS(sluice_stream_pack(own, &packed));
  SUCCEEDS(sluice_stream_unpack(&packed, &found));
  REQUIRE(found == own);

  SUCCEEDS(sluice_stream_set_current(urgent));
  SUCCEEDS(sluice_stream_enter_scope(own));
  REQUIRE(getCurrentStream() == own);
  SUCCEEDS(sluice_leave_scope());
  REQUIRE(getCurrentStream() == urgent);
  SUCCEEDS(sluice_stream_set_current(initial));

  sluice_stream_free(own);
  REFUSES(sluice_stream_synchronize(own, NULL), "the stream has been freed");
  REFUSES(sluice_stream_unpack(&packed, &found), "cannot unpack");
  sluice_stream_free(urgent);
  SUCCEEDS(sluice_stream_synchronize(urgent, NULL));
}

static int32_t count(void *counter) {
  atomic_fetch_add((atomic_int *)counter, 1);
  return 0;
}

static void testOrder(void) {
  SluiceStream *first = getPooledStream(), *second = getPooledStream();
  SluiceStream *third = getPooledStream();
  SluiceEventOptions timed = {.size = sizeof(timed), .timing = true};
  SluiceEvent *start, *end;
  SUCCEEDS(sluice_event_create(&timed, &start));
  SUCCEEDS(sluice_event_create(&timed, &end));
  bool done = false;
  SUCCEEDS(sluice_event_query(end, &done));
  REQUIRE(done && !sluice_event_device(end));

  Gate gate;
  atomic_int ran = 0;
  SUCCEEDS(sluice_event_record(start, first));
  closeGate(&gate, first);
  SUCCEEDS(sluice_event_record(end, first));
  SUCCEEDS(sluice_stream_wait_event(second, end));
  SUCCEEDS(sluice_stream_wait_stream(third, second));
  SUCCEEDS(sluice_stream_call_host(third, count, (void *)&ran));
  SUCCEEDS(sluice_event_query(end, &done));
  REQUIRE(!done && sluice_event_device(end) == device);
  SUCCEEDS(sluice_stream_query(third, &done));
  REQUIRE(!done && ran == 0);
  double milliseconds = -1;
  FAILS(sluice_event_get_elapsed_time(start, end, &milliseconds),
        SLUICE_FAILED_PRECONDITION, "not finished");

  openGate(&gate);
  SUCCEEDS(sluice_event_synchronize(end, NULL));
  SUCCEEDS(sluice_event_get_elapsed_time(start, end, &milliseconds));
  SUCCEEDS(sluice_stream_synchronize(third, NULL));
  SUCCEEDS(sluice_stream_query(third, &done));
  REQUIRE(done && ran == 1 && milliseconds >= 0);

  SluiceEventHandle handle;
  FAILS(sluice_event_export(end, &handle), SLUICE_FAILED_PRECONDITION,
        "not interprocess");
  sluice_event_free(start);
  sluice_event_free(end);
  REFUSES(sluice_event_query(end, &done), "the event has been freed");
}

static void testSharedEvents(void) {
  SluiceStream *first = getPooledStream(), *second = getPooledStream();
  SluiceEventOptions options = {.size = sizeof(options), .interprocess = true};
  SluiceEventHandle handle = {{0}};
  SluiceEvent *event, *imported = NULL;
  const char *type = sluice_device_type(device);
  if (strcmp(type, "cuda") != 0 && strcmp(type, "hip") != 0) {
    FAILS(sluice_event_import(device, &handle, &imported), SLUICE_UNSUPPORTED,
          "cannot share events");
    REQUIRE(!imported);
    return;
  }

  SUCCEEDS(sluice_event_create(&options, &event));
  FAILS(sluice_event_export(event, &handle), SLUICE_FAILED_PRECONDITION,
        "record");
  Gate gate;
  closeGate(&gate, first);
  SUCCEEDS(sluice_event_record(event, first));
  REFUSES(sluice_event_export(event, NULL), "'handle' is null");
  SUCCEEDS(sluice_event_export(event, &handle));
  REFUSES(sluice_event_import(device, NULL, &imported), "'handle' is null");
  SUCCEEDS(sluice_event_import(device, &handle, &imported));
  REQUIRE(sluice_event_device(imported) == device);
  REQUIRE(sluice_event_record(imported, second) != SLUICE_OK);

  bool done = true;
  SUCCEEDS(sluice_stream_wait_event(second, imported));
  SUCCEEDS(sluice_stream_query(second, &done));
  REQUIRE(!done);
  openGate(&gate);
  SUCCEEDS(sluice_stream_synchronize(second, NULL));
  SUCCEEDS(sluice_event_query(imported, &done));
  REQUIRE(done);
  SUCCEEDS(sluice_stream_synchronize(first, NULL));
  sluice_event_free(imported);
  sluice_event_free(event);
}

static int32_t useDevice(void *stream) {
  FAILS(sluice_stream_synchronize(stream, SLUICE_UNREPORTED),
        SLUICE_FAILED_PRECONDITION, "a host function cannot use a device");
  return 42;
}

static void testFailure(void) {
  SluiceStream *stream = getPooledStream();
  atomic_int ran = 0;
  int released = 0;
  SUCCEEDS(sluice_stream_call_host(stream, useDevice, stream));
  SUCCEEDS(sluice_stream_call_host(stream, count, (void *)&ran));
  SUCCEEDS(sluice_release_after(stream, countRelease, &released));
  FAILS(sluice_stream_synchronize(stream, NULL), SLUICE_EXECUTION_FAILED,
        "code 42");
  REQUIRE(ran == 0 && released == 1);
  SUCCEEDS(sluice_stream_call_host(stream, count, (void *)&ran));
  SUCCEEDS(sluice_device_synchronize(device, NULL));
  REQUIRE(ran == 1);
}

enum { kWarningSize = 512 };

static void keepWarning(void *buffer, const char *message) {
  snprintf(buffer, kWarningSize, "%s", message);
}

static void testSyncDebugging(void) {
  SluiceStream *stream = getPooledStream();
  char warning[kWarningSize] = "";
  SUCCEEDS(sluice_set_warning_handler(keepWarning, warning));
  SUCCEEDS(sluice_set_sync_debug_mode(SLUICE_SYNC_DEBUG_WARN));
  SUCCEEDS(sluice_stream_synchronize(stream, SLUICE_UNREPORTED));
  REQUIRE(!*warning);
  SUCCEEDS(sluice_stream_synchronize(stream, SLUICE_HERE));
  int line = __LINE__ - 1;
  char expected[kWarningSize];
  snprintf(expected, sizeof(expected),
           "Streams.c:%d: warning: synchronizing a stream", line);
  REQUIRE(strstr(warning, expected));

  SUCCEEDS(sluice_set_sync_debug_mode(SLUICE_SYNC_DEBUG_ERROR));
  FAILS(sluice_device_synchronize(device, "model.py:7"),
        SLUICE_FAILED_PRECONDITION, "model.py:7: synchronizing a device");
  SUCCEEDS(sluice_set_sync_debug_mode(SLUICE_SYNC_DEBUG_DEFAULT));
  SUCCEEDS(sluice_set_warning_handler(NULL, NULL));
}

static void testTracing(void) {
  REFUSES(sluice_trace_start(NULL, 0), "'path' is null");
  REQUIRE(sluice_trace_start("absent/trace.json", 0) != SLUICE_OK);
  REQUIRE(!sluice_trace_is_running() && sluice_trace_stop() != SLUICE_OK);

  char path[32], text[1 << 14] = "";
  snprintf(path, sizeof(path), "%s.json", sluice_device_type(device));
  SUCCEEDS(sluice_trace_start(path, 0));
  REQUIRE(sluice_trace_is_running() &&
          sluice_trace_start(path, 0) != SLUICE_OK);
  SUCCEEDS(sluice_stream_synchronize(getPooledStream(), "model.py:9"));
  SUCCEEDS(sluice_trace_stop());
  REQUIRE(!sluice_trace_is_running());
  FILE *file = fopen(path, "r");
  REQUIRE(file && fread(text, 1, sizeof(text) - 1, file) && !fclose(file));
  REQUIRE(strstr(text, "model.py:9") && !remove(path));
}

void testStreams(void) {
  testKinds();
  testOrder();
  testSharedEvents();
  testFailure();
  testSyncDebugging();
  testTracing();
}
