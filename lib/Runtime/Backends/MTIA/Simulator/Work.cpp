//===- Work.cpp - Simulated launches, copies and fills --------------------===//

#include "Simulator.h"

#include <algorithm>
#include <cstring>
#include <span>

using namespace sluice;
using namespace sluice::simulator;

namespace {
/// The device memory that one piece of work touches. Each check returns a
/// SluiceStatusCode, and `role` names the address in its error.
class Footprint {
public:
  /// Checks that `bytes` from `address` lie in one allocation of `device`.
  int32_t add(const std::string &role, Device &device, const void *address,
              size_t bytes);
  /// Enqueues `body`, to run with this memory accessible unless it is skipped.
  int32_t enqueue(void *stream, SluiceTicket ticket,
                  std::function<void()> body) &&;

private:
  std::vector<AllocationRef> allocations;
};
} // namespace

/// Null for host memory.
static Device *findOwner(const void *address) {
  for (Device &device : getSimulator().devices)
    if (device.memory.find(address))
      return &device;
  return nullptr;
}

static int32_t refuse(const std::string &cause) {
  return getSimulator().fail(SLUICE_INVALID_ARGUMENT, cause);
}

int32_t Footprint::add(const std::string &role, Device &device,
                       const void *address, size_t bytes) {
  AllocationRef allocation = device.memory.find(address);
  if (!allocation) {
    Device *owner = findOwner(address);
    return refuse(role + " must be memory of " + device.getName() +
                  ", but is " +
                  (owner ? "memory of " + owner->getName()
                         : "host memory or has been freed"));
  }
  if (size_t room = allocation->getBytesFrom(address); bytes > room)
    return refuse(role + " runs " + std::to_string(bytes - room) +
                  " bytes past the end of its allocation");
  allocations.push_back(std::move(allocation));
  return SLUICE_OK;
}

int32_t Footprint::enqueue(void *stream, SluiceTicket ticket,
                           std::function<void()> body) && {
  auto run = [ticket, used = std::move(allocations), body = std::move(body)] {
    static constexpr SluiceFault kCannotOpen = {
        "the simulator ran out of host memory", {}};
    const SluiceRuntime &runtime = getSimulator().runtime;
    if (runtime.shouldSkip(ticket))
      return;
    auto unopened = std::ranges::find_if_not(used, &Allocation::open);
    if (unopened == used.end())
      body();
    else
      runtime.reportFault(ticket, &kCannotOpen);
    std::ranges::for_each(used.begin(), unopened, &Allocation::close);
  };
  getSimulator().scheduler.enqueue(asStream(stream), {.run = std::move(run)});
  return SLUICE_OK;
}

/// A copy of `size` bytes, aligned to 8.
static std::vector<uint64_t> save(const void *data, size_t size) {
  std::vector<uint64_t> words((size + sizeof(uint64_t) - 1) / sizeof(uint64_t));
  if (size != 0)
    std::memcpy(words.data(), data, size);
  return words;
}

int32_t simulator::launch(void *device, void *stream, SluiceTicket ticket,
                          void *loaded, const SluiceLaunch *launch) {
  const char *name = launch->kernel->name;
  std::string role =
      std::string("a buffer of kernel '") + (name ? name : "") + "'";
  Footprint footprint;
  for (void *start : std::span(launch->allocations, launch->allocationCount))
    if (int32_t code =
            start ? footprint.add(role, asDevice(device), start, 0) : 0)
      return code;

  auto kernel = reinterpret_cast<SluiceHostKernel>(loaded);
  int64_t tiles = launch->grid[0] * launch->grid[1] * launch->grid[2];
  // Tiles have no order either, so odd seeds run them backwards.
  bool backwards = getSimulator().seed.value_or(0) % 2 != 0;
  return std::move(footprint).enqueue(
      stream, ticket,
      [=, arguments = save(launch->arguments, launch->argumentsSize)] {
        const SluiceRuntime &runtime = getSimulator().runtime;
        for (int64_t i = 0; i < tiles && !runtime.shouldSkip(ticket); ++i) {
          SluiceFault fault{};
          if (kernel(arguments.data(), backwards ? tiles - 1 - i : i, &fault))
            return runtime.reportFault(ticket, &fault);
        }
      });
}

int32_t simulator::copy(void *device, void *stream, SluiceTicket ticket,
                        const SluiceCopy *copy) {
  Footprint footprint;
  auto addSide = [&](const std::string &role, const void *address,
                     bool onDevice, const void *otherSide) -> int32_t {
    Device *owner = findOwner(address);
    if (!onDevice)
      return owner ? refuse(role + " must be host memory, but is memory of " +
                            owner->getName())
                   : SLUICE_OK;
    // A copy between devices may be on a stream of either one.
    bool isPeer = owner && copy->fromDevice && copy->toDevice &&
                  findOwner(otherSide) == device;
    return footprint.add(role, isPeer ? *owner : asDevice(device), address,
                         copy->bytes);
  };
  if (int32_t code =
          addSide("the source", copy->source, copy->fromDevice, copy->target))
    return code;
  if (int32_t code =
          addSide("the target", copy->target, copy->toDevice, copy->source))
    return code;
  return std::move(footprint).enqueue(stream, ticket, [copy = *copy] {
    std::memmove(copy.target, copy.source, copy.bytes);
  });
}

int32_t simulator::fill(void *device, void *stream, SluiceTicket ticket,
                        const SluiceFill *fill) {
  size_t bytes = fill->count * fill->elementSize;
  Footprint footprint;
  if (int32_t code =
          footprint.add("the target", asDevice(device), fill->target, bytes))
    return code;
  return std::move(footprint).enqueue(stream, ticket, [fill = *fill, bytes] {
    auto *target = static_cast<std::byte *>(fill.target);
    std::memcpy(target, &fill.pattern, fill.elementSize);
    for (size_t done = fill.elementSize; done < bytes; done *= 2)
      std::memcpy(target + done, target, std::min(done, bytes - done));
  });
}

int32_t simulator::callback(void *, void *stream, SluiceTicket ticket,
                            const SluiceCallback *callback) {
  auto run = [ticket, callback = *callback,
              payload = save(callback->payload, callback->payloadSize)] {
    callback.run(ticket, callback.context, payload.data());
  };
  getSimulator().scheduler.enqueue(
      asStream(stream), {.run = std::move(run), .mayBlock = !callback->brief});
  return SLUICE_OK;
}
