//===- Simulator.h - The MTIA simulator's state ---------------------------===//
//
// The simulator models the contract of the backend table, and no real chip. It
// uses only Sluice's public C headers, as a vendor's library would.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_LIB_RUNTIME_BACKENDS_MTIA_SIMULATOR_SIMULATOR_H
#define SLUICE_LIB_RUNTIME_BACKENDS_MTIA_SIMULATOR_SIMULATOR_H

#include "Memory.h"
#include "Scheduler.h"
#include "sluice-c/Backend.h"

#include <array>
#include <atomic>
#include <string>

namespace sluice::simulator {

constexpr int32_t kDeviceCount = 2;

struct Device {
  explicit Device(int32_t index) : index(index), defaultStream(index, 0) {}

  std::string getName() const { return "mtia:" + std::to_string(index); }

  const int32_t index;
  Memory memory;
  Stream defaultStream;
};

/// Made by `probe`, and never destroyed.
struct Simulator {
  Simulator(const SluiceRuntime &runtime, std::optional<uint64_t> seed,
            std::optional<uint64_t> failingCall)
      : runtime(runtime), seed(seed), failingCall(failingCall),
        scheduler(kDeviceCount, seed) {}

  int32_t fail(SluiceStatusCode code, const std::string &message) const {
    return runtime.setError(code, message.c_str());
  }

  const SluiceRuntime &runtime;
  const std::optional<uint64_t> seed;
  /// Counted from 1.
  const std::optional<uint64_t> failingCall;
  std::atomic<uint64_t> callCount = 0;
  Scheduler scheduler;
  std::array<Device, kDeviceCount> devices = {Device(0), Device(1)};
};

/// Only after `probe` has succeeded.
Simulator &getSimulator();

inline Device &asDevice(void *device) { return *static_cast<Device *>(device); }
inline Stream &asStream(void *stream) { return *static_cast<Stream *>(stream); }

/// The entries of the table that enqueue work.
int32_t launch(void *device, void *stream, SluiceTicket ticket, void *loaded,
               const SluiceLaunch *launch);
int32_t copy(void *device, void *stream, SluiceTicket ticket,
             const SluiceCopy *copy);
int32_t fill(void *device, void *stream, SluiceTicket ticket,
             const SluiceFill *fill);
int32_t callback(void *device, void *stream, SluiceTicket ticket,
                 const SluiceCallback *callback);

} // namespace sluice::simulator

#endif // SLUICE_LIB_RUNTIME_BACKENDS_MTIA_SIMULATOR_SIMULATOR_H
