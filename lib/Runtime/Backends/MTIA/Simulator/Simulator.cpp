//===- Simulator.cpp - The MTIA simulator's table -------------------------===//

#include "Simulator.h"
#include "sluice-c/Plugin.h"

#include <charconv>
#include <cstdlib>
#include <string_view>

using namespace sluice::simulator;

namespace {
struct Event {
  bool timing;
  Milestone recorded = {};
  Clock::time_point time = {};
};
} // namespace

static Simulator *instance = nullptr;

Simulator &sluice::simulator::getSimulator() { return *instance; }

static Event &asEvent(void *event) { return *static_cast<Event *>(event); }

//===----------------------------------------------------------------------===//
// Settings and injected failure
//===----------------------------------------------------------------------===//

/// Leaves `number` empty if the variable is unset or empty.
static int32_t readNumber(const SluiceRuntime &runtime, const char *variable,
                          uint64_t least, std::optional<uint64_t> &number) {
  const char *value = std::getenv(variable);
  std::string_view text = value ? value : "";
  if (text.empty())
    return SLUICE_OK;
  auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number.emplace());
  if (error == std::errc() && *end == '\0' && *number >= least)
    return SLUICE_OK;
  std::string message = std::string(variable) + " is '" + value +
                        "'; it must be a whole number from " +
                        std::to_string(least) + " to 2^64-1";
  return runtime.setError(SLUICE_INVALID_ARGUMENT, message.c_str());
}

/// Counts a call of `entry`, and fails if it is the chosen one.
static int32_t countCall(const char *entry) {
  uint64_t number = ++instance->callCount;
  if (number != instance->failingCall)
    return SLUICE_OK;
  return instance->fail(SLUICE_DRIVER_ERROR,
                        "the simulator failed call " + std::to_string(number) +
                            " (" + entry +
                            "), as SLUICE_MTIA_SIM_FAIL_CALL asks");
}

//===----------------------------------------------------------------------===//
// Devices and memory
//===----------------------------------------------------------------------===//

static int32_t probe(void *, const SluiceRuntime *runtime, int32_t *count) {
  std::optional<uint64_t> seed;
  std::optional<uint64_t> failingCall;
  if (int32_t code = readNumber(*runtime, "SLUICE_MTIA_SIM_SEED", 0, seed))
    return code;
  if (int32_t code =
          readNumber(*runtime, "SLUICE_MTIA_SIM_FAIL_CALL", 1, failingCall))
    return code;
  instance = new Simulator(*runtime, seed, failingCall);
  *count = kDeviceCount;
  return countCall("probe");
}

static int32_t deviceDescribe(void *, int32_t, SluiceDeviceInfo *info) {
  info->kind = SLUICE_DEVICE_SIMULATOR;
  info->flags = SLUICE_DEVICE_REPORTS_FAULTS | SLUICE_DEVICE_RERECORDS_EVENTS;
  info->kernelFormat = SLUICE_KERNEL_FORMAT_HOST;
  std::string text = "MTIA simulator, not hardware";
  if (instance->seed)
    text += " (seed " + std::to_string(*instance->seed) + ")";
  text.copy(info->description, sizeof(info->description) - 1);
  return SLUICE_OK;
}

static int32_t deviceOpen(void *, int32_t index, void **device,
                          int32_t *mostUrgentPriority) {
  if (!instance->scheduler.start())
    return instance->fail(SLUICE_OUT_OF_MEMORY, "cannot start a thread");
  *device = &instance->devices[index];
  *mostUrgentPriority = -3;
  return SLUICE_OK;
}

static int32_t memoryAllocate(void *device, size_t bytes, void **address) {
  *address = asDevice(device).memory.allocate(bytes);
  return *address ? SLUICE_OK
                  : instance->fail(SLUICE_OUT_OF_MEMORY, "out of memory");
}

static int32_t memoryFree(void *device, void *address, size_t bytes) {
  AllocationRef allocation = asDevice(device).memory.find(address);
  if (!allocation || allocation->start != address || allocation->size != bytes)
    return instance->fail(SLUICE_INVALID_ARGUMENT,
                          "it is not an allocation of this device");
  asDevice(device).memory.free(*allocation);
  if (allocation.use_count() > 1)
    return instance->fail(SLUICE_FAILED_PRECONDITION,
                          "pending work still uses it");
  return SLUICE_OK;
}

static int32_t kernelLoad(void *, const SluiceKernel *kernel, void **loaded) {
  if (kernel->format != SLUICE_KERNEL_FORMAT_HOST)
    return instance->fail(SLUICE_UNSUPPORTED,
                          "the simulator runs only host code");
  *loaded = const_cast<void *>(kernel->code);
  return SLUICE_OK;
}

//===----------------------------------------------------------------------===//
// Streams and events
//===----------------------------------------------------------------------===//

static int32_t streamCreate(void *device, int32_t priority, void **stream,
                            uint64_t *handle) {
  *stream = new Stream(asDevice(device).index, priority);
  *handle = reinterpret_cast<uintptr_t>(*stream);
  return SLUICE_OK;
}

// The runtime knows every stream that streamCreate has made, and nothing else
// can make one.
static int32_t streamImport(void *device, uint64_t handle, void **stream,
                            int32_t *priority) {
  if (handle != 0)
    return instance->fail(SLUICE_INVALID_ARGUMENT,
                          "handle " + std::to_string(handle) +
                              " is not a stream of " +
                              asDevice(device).getName());
  *stream = &asDevice(device).defaultStream;
  *priority = 0;
  return SLUICE_OK;
}

static Milestone getTail(void *stream) {
  return instance->scheduler.getTail(asStream(stream));
}

static int32_t streamQuery(void *, void *stream, bool *ready) {
  *ready = instance->scheduler.query(getTail(stream));
  return SLUICE_OK;
}

// A wait that is chosen to fail still waits, as a lost device has stopped: the
// caller is about to release the host memory that the work uses.
static int32_t streamSynchronize(void *, void *stream) {
  instance->scheduler.wait(getTail(stream));
  return countCall("streamSynchronize");
}

static int32_t eventSynchronize(void *, void *event) {
  instance->scheduler.wait(asEvent(event).recorded);
  return countCall("eventSynchronize");
}

static int32_t streamWaitEvent(void *, void *stream, void *event) {
  instance->scheduler.enqueue(asStream(stream),
                              {.awaited = asEvent(event).recorded});
  return SLUICE_OK;
}

static int32_t eventCreate(void *, const SluiceEventOptions *options,
                           void **event) {
  *event = new Event{.timing = options->timing};
  return SLUICE_OK;
}

static int32_t eventRecord(void *, void *event, void *stream) {
  if (asEvent(event).timing)
    instance->scheduler.enqueue(asStream(stream), {.run = [event] {
                                  asEvent(event).time = Clock::now();
                                }});
  asEvent(event).recorded = getTail(stream);
  return SLUICE_OK;
}

static int32_t eventQuery(void *, void *event, bool *ready) {
  *ready = instance->scheduler.query(asEvent(event).recorded);
  return SLUICE_OK;
}

static int32_t eventElapsedTime(void *, void *start, void *end,
                                double *milliseconds) {
  using Milliseconds = std::chrono::duration<double, std::milli>;
  *milliseconds = Milliseconds(asEvent(end).time - asEvent(start).time).count();
  return SLUICE_OK;
}

//===----------------------------------------------------------------------===//
// The table
//===----------------------------------------------------------------------===//

const SluiceBackend *sluice_get_backend(uint32_t) {
  static constexpr SluiceBackend kTable = [] {
    SluiceBackend table{};
    table.size = sizeof(table);
    table.version = SLUICE_BACKEND_VERSION;
    table.type = "mtia";
    table.probe = probe;
    table.streamSynchronize = streamSynchronize;
    table.eventSynchronize = eventSynchronize;
#define SLUICE_COUNTED(entry)                                                  \
  table.entry = [](auto... arguments) {                                        \
    int32_t code = countCall(#entry);                                          \
    return code != SLUICE_OK ? code : entry(arguments...);                     \
  }
    SLUICE_COUNTED(deviceDescribe);
    SLUICE_COUNTED(deviceOpen);
    SLUICE_COUNTED(memoryAllocate);
    SLUICE_COUNTED(memoryFree);
    SLUICE_COUNTED(streamCreate);
    SLUICE_COUNTED(streamImport);
    SLUICE_COUNTED(streamQuery);
    SLUICE_COUNTED(streamWaitEvent);
    SLUICE_COUNTED(eventCreate);
    SLUICE_COUNTED(eventRecord);
    SLUICE_COUNTED(eventQuery);
    SLUICE_COUNTED(eventElapsedTime);
    SLUICE_COUNTED(kernelLoad);
    SLUICE_COUNTED(launch);
    SLUICE_COUNTED(copy);
    SLUICE_COUNTED(fill);
    SLUICE_COUNTED(callback);
#undef SLUICE_COUNTED
    return table;
  }();
  return &kTable;
}
