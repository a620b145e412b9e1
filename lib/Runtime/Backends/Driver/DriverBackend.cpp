//===- DriverBackend.cpp - The CUDA and HIP backends ----------------------===//

#include "Backends/Driver/DriverBackend.h"
#include "Backends/Driver/DriverGraph.h"
#include "Backends/Driver/DriverKernel.h"
#include "Backends/Driver/Transfers.h"
#include "Errors.h"

#include <cstdio>

using namespace sluice;
using namespace sluice::runtime;
using namespace sluice::runtime::driver;

static DriverStream &asStream(void *stream) {
  return *static_cast<DriverStream *>(stream);
}

static DriverEvent &asEvent(void *event) {
  return *static_cast<DriverEvent *>(event);
}

/// Makes one driver call with `context` current.
template <typename Call, typename... Arguments>
static Status call(Context &context, Call Driver::*function,
                   Arguments... arguments) {
  return context.driver.check(context.call(function, arguments...));
}

/// As call(), for a function that gives `handle` back to the driver.
static Status release(Context &context, Code (*Driver::*function)(void *),
                      void *handle) {
  Driver &driver = context.driver;
  return driver.check(
      context.release([&] { return (driver.*function)(handle); }));
}

//===----------------------------------------------------------------------===//
// Devices and memory
//===----------------------------------------------------------------------===//

template <Result<Driver *> (*Load)()>
static Status probe(Platform &platform, const SluiceRuntime *runtime,
                    int32_t *count) {
  platform.runtime = runtime;
  SLUICE_TRY_ASSIGN(platform.driver, Load());
  Driver &driver = *platform.driver;
  // Only the count says so clearly when HIP has no device.
  Code code = driver.init(0);
  if (Code counted = driver.deviceGetCount(count);
      code.ok() || counted.value == driver.constants.noDevice)
    code = counted;
  SLUICE_TRY(driver.check(code).withContext("the driver did not start"));
  platform.contexts = std::vector<std::atomic<Context *>>(*count);
  return {};
}

static Status describeDevice(Platform &platform, int32_t index,
                             SluiceDeviceInfo *info) {
  Driver &driver = *platform.driver;
  int device = 0;
  SLUICE_TRY(driver.check(driver.deviceGet(&device, index)));
  SLUICE_TRY(driver.check(driver.deviceGetName(
      info->description, sizeof(info->description), device)));
  SLUICE_TRY_ASSIGN(std::string architecture, driver.getArchitecture(device));
  std::snprintf(info->architecture, sizeof(info->architecture), "%s",
                architecture.c_str());
  info->kind = SLUICE_DEVICE_ACCELERATOR;
  info->rank = driver.constants.rank;
  info->kernelFormat = driver.constants.kernelFormat;
  info->flags = SLUICE_DEVICE_REPORTS_FAULTS | SLUICE_DEVICE_RUNS_ENQUEUED_WORK;
  if (driver.constants.rerecordsEvents)
    info->flags |= SLUICE_DEVICE_RERECORDS_EVENTS;
  if (const Graphs *graphs = driver.getGraphs()) {
    info->flags |= SLUICE_DEVICE_REPLAYS_GRAPHS;
    if (graphs->abilities.updatesWhilePending)
      info->flags |= SLUICE_DEVICE_UPDATES_PENDING_GRAPHS;
  }
  return {};
}

static Status openDevice(Platform &platform, int32_t index, void **device,
                         int32_t *mostUrgentPriority) {
  SLUICE_TRY_ASSIGN(Context * context, Context::open(platform, index));
  *device = context;
  *mostUrgentPriority = context->mostUrgentPriority;
  return {};
}

static Status synchronizeDevice(Context &context) {
  Status failures = call(context, &Driver::contextSynchronize);
  joinFailure(failures, context.takeDeferredFailures());
  return failures;
}

static Status allocateMemory(Context &context, size_t bytes, void **address) {
  return call(context, &Driver::memoryAllocate, address, bytes);
}

static Status freeMemory(Context &context, void *address, size_t) {
  return release(context, &Driver::memoryFree, address);
}

//===----------------------------------------------------------------------===//
// Streams
//===----------------------------------------------------------------------===//

static Status createStream(Context &context, int32_t priority, void **stream,
                           uint64_t *handle) {
  void *native = nullptr;
  SLUICE_TRY(call(context, &Driver::streamCreate, &native,
                  context.driver.constants.streamNonBlocking, priority));
  *stream = new DriverStream(context, native);
  *handle = reinterpret_cast<uintptr_t>(native);
  return {};
}

static Status importStream(Context &context, uint64_t handle, void **stream,
                           int32_t *priority) {
  void *native = reinterpret_cast<void *>(handle);
  if (native == context.driver.constants.perThreadStream)
    return makeError(StatusCode::Unsupported, "handle ", handle,
                     " stands for a different stream on each thread");
  if (native) {
    void *owner = nullptr;
    SLUICE_TRY(call(context, &Driver::streamGetPriority, native, priority));
    SLUICE_TRY(call(context, &Driver::getStreamContext, &owner, native));
    if (owner != context.native)
      return invalidArgument("the stream belongs to another device or context");
  }
  *stream = new DriverStream(context, native);
  return {};
}

/// Acts on the driver's answer to a query for the work up to `mark`.
static Status finishQuery(Context &context, Code code, CompletionLog::Mark mark,
                          bool &ready) {
  ready = code.ok();
  if (ready)
    CompletionLog::settle(mark);
  return code.value == context.driver.constants.notReady
             ? Status()
             : context.driver.check(code);
}

static Status queryStream(Context &context, void *handle, bool *ready) {
  DriverStream &stream = asStream(handle);
  CompletionLog::Mark tail = stream.log.getTail();
  return finishQuery(context, context.call(&Driver::streamQuery, stream.native),
                     tail, *ready);
}

static Status synchronizeStream(Context &context, void *handle) {
  DriverStream &stream = asStream(handle);
  CompletionLog::Mark tail = stream.log.getTail();
  return stream.finishWait(
      context.call(&Driver::streamSynchronize, stream.native), tail);
}

static Status waitForEvent(Context &context, void *stream, void *event) {
  SLUICE_TRY(call(context, &Driver::streamWaitEvent, asStream(stream).native,
                  asEvent(event).native, 0U));
  asStream(stream).log.addWait(asEvent(event).mark);
  return {};
}

//===----------------------------------------------------------------------===//
// Events
//===----------------------------------------------------------------------===//

static Status createEvent(Context &context, const SluiceEventOptions *options,
                          void **event) {
  const Constants &constants = context.driver.constants;
  unsigned flags = (options->timing ? 0 : constants.eventUntimed) |
                   (options->blocking ? constants.eventBlocking : 0) |
                   (options->interprocess ? constants.eventInterprocess : 0);
  void *native = nullptr;
  SLUICE_TRY(call(context, &Driver::eventCreate, &native, flags));
  *event = new DriverEvent{native};
  return {};
}

static Status destroyEvent(Context &context, void *handle) {
  std::unique_ptr<DriverEvent> event(&asEvent(handle));
  return release(context, &Driver::eventDestroy, event->native);
}

static Status recordEvent(Context &context, void *handle, void *stream) {
  DriverEvent &event = asEvent(handle);
  SLUICE_TRY(call(context, &Driver::eventRecord, event.native,
                  asStream(stream).native));
  event.stream = &asStream(stream);
  event.mark = event.stream->log.getTail();
  return {};
}

static Status queryEvent(Context &context, void *handle, bool *ready) {
  DriverEvent &event = asEvent(handle);
  return finishQuery(context, context.call(&Driver::eventQuery, event.native),
                     event.mark, *ready);
}

static Status synchronizeEvent(Context &context, void *handle) {
  DriverEvent &event = asEvent(handle);
  Code code = context.call(&Driver::eventSynchronize, event.native);
  return event.stream ? event.stream->finishWait(code, event.mark)
                      : context.driver.check(code);
}

static Status getElapsedTime(Context &context, void *start, void *end,
                             double *milliseconds) {
  float elapsed = 0;
  SLUICE_TRY(call(context, &Driver::eventElapsedTime, &elapsed,
                  asEvent(start).native, asEvent(end).native));
  *milliseconds = elapsed;
  return {};
}

static Status exportEvent(Context &context, void *event,
                          SluiceEventHandle *handle) {
  return call(context, &Driver::eventExport, handle, asEvent(event).native);
}

static Status importEvent(Context &context, const SluiceEventHandle *handle,
                          void **event) {
  void *native = nullptr;
  SLUICE_TRY(call(context, &Driver::eventImport, &native, *handle));
  *event = new DriverEvent{native};
  return {};
}

//===----------------------------------------------------------------------===//
// Work
//===----------------------------------------------------------------------===//

static Status loadKernel(Context &context, const SluiceKernel *kernel,
                         void **loaded) {
  SLUICE_TRY_ASSIGN(auto result, DriverKernel::load(context, *kernel));
  *loaded = result.release();
  return {};
}

static void unloadKernel(void *, void *loaded) {
  delete static_cast<DriverKernel *>(loaded);
}

static Status launchKernel(Context &, void *stream, SluiceTicket ticket,
                           void *loaded, const SluiceLaunch *launch) {
  return static_cast<DriverKernel *>(loaded)->launch(asStream(stream), ticket,
                                                     *launch);
}

static Status copyMemory(Context &, void *stream, SluiceTicket ticket,
                         const SluiceCopy *copy) {
  return enqueueCopy(asStream(stream), ticket, *copy);
}

static Status fillMemory(Context &, void *stream, SluiceTicket,
                         const SluiceFill *fill) {
  return enqueueFill(asStream(stream), *fill);
}

static Status addCallback(Context &, void *stream, SluiceTicket ticket,
                          const SluiceCallback *callback) {
  return asStream(stream).addCallback(ticket, *callback);
}

static Status createGraph(Context &context, const SluiceGraph *graph,
                          void **created) {
  SLUICE_TRY_ASSIGN(auto result, DriverGraph::create(context, *graph));
  *created = result.release();
  return {};
}

static Status launchGraph(Context &, void *stream, SluiceTicket ticket,
                          void *created, const uint32_t *changed,
                          size_t changedCount) {
  return static_cast<DriverGraph *>(created)->launch(asStream(stream), ticket,
                                                     {changed, changedCount});
}

static void destroyGraph(void *, void *created) {
  delete static_cast<DriverGraph *>(created);
}

//===----------------------------------------------------------------------===//
// The table
//===----------------------------------------------------------------------===//

[[gnu::cold]] static int32_t setError(const Platform &platform,
                                      const Status &status) {
  return platform.runtime->setError(static_cast<int32_t>(status.code()),
                                    std::string(status.message()).c_str());
}

static int32_t setError(const Context &context, const Status &status) {
  return setError(context.platform, status);
}

namespace {
/// Gives `Function` the form of a table entry.
template <auto Function>
struct Entry;
template <typename Self, typename... Arguments,
          Status (*Function)(Self &, Arguments...)>
struct Entry<Function> {
  static int32_t run(void *handle, Arguments... arguments) {
    Self &self = *static_cast<Self *>(handle);
    Status status = Function(self, arguments...);
    return status.ok() ? SLUICE_OK : setError(self, status);
  }
};
} // namespace

template <Result<Driver *> (*Load)()>
static SluiceBackend makeTable(const char *type) {
  static auto *platform = new Platform;
  SluiceBackend table{};
  table.size = sizeof(table);
  table.version = SLUICE_BACKEND_VERSION;
  table.type = type;
  table.self = platform;
  table.probe = Entry<probe<Load>>::run;
  table.deviceDescribe = Entry<describeDevice>::run;
  table.deviceOpen = Entry<openDevice>::run;
  table.deviceSynchronize = Entry<synchronizeDevice>::run;
  table.memoryAllocate = Entry<allocateMemory>::run;
  table.memoryFree = Entry<freeMemory>::run;
  table.streamCreate = Entry<createStream>::run;
  table.streamImport = Entry<importStream>::run;
  table.streamQuery = Entry<queryStream>::run;
  table.streamSynchronize = Entry<synchronizeStream>::run;
  table.streamWaitEvent = Entry<waitForEvent>::run;
  table.eventCreate = Entry<createEvent>::run;
  table.eventRecord = Entry<recordEvent>::run;
  table.eventQuery = Entry<queryEvent>::run;
  table.eventSynchronize = Entry<synchronizeEvent>::run;
  table.eventElapsedTime = Entry<getElapsedTime>::run;
  table.eventExport = Entry<exportEvent>::run;
  table.eventImport = Entry<importEvent>::run;
  table.eventDestroy = Entry<destroyEvent>::run;
  table.kernelLoad = Entry<loadKernel>::run;
  table.kernelUnload = unloadKernel;
  table.launch = Entry<launchKernel>::run;
  table.copy = Entry<copyMemory>::run;
  table.fill = Entry<fillMemory>::run;
  table.callback = Entry<addCallback>::run;
  table.graphCreate = Entry<createGraph>::run;
  table.graphLaunch = Entry<launchGraph>::run;
  table.graphDestroy = destroyGraph;
  return table;
}

SluiceBackend driver::getCUDABackendTable() {
  return makeTable<loadCUDA>("cuda");
}

SluiceBackend driver::getHIPBackendTable() { return makeTable<loadHIP>("hip"); }
