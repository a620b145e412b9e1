//===- Driver.cpp - What differs between CUDA and HIP ---------------------===//

#include "Backends/Driver/Driver.h"
#include "sluice/Support/Strings.h"

#include <cstring>

using namespace sluice;
using namespace sluice::runtime;
using namespace sluice::runtime::driver;

Status Driver::makeFailure(Code code) const {
  return {code.value == constants.outOfMemory ? StatusCode::OutOfMemory
                                              : StatusCode::DriverError,
          concat(code.function, " returned ", describeError(code.value))};
}

Status Driver::allocateMapped(Mapped &memory, size_t bytes) const {
  if (memory.device) [[likely]]
    return {};
  void *address = nullptr;
  if (!memory.host) {
    SLUICE_TRY(check(hostAllocate(&address, bytes, constants.hostMapped))
                   .withContext(concat("cannot pin ", bytes, " bytes")));
    memory.host = address;
  }
  SLUICE_TRY(check(hostGetDeviceAddress(&address, memory.host, 0)));
  memory.device = address;
  std::memset(memory.host, 0, bytes);
  return {};
}

#ifndef SLUICE_HAS_CUDA
Result<Driver *> driver::loadCUDA() {
  return Status(StatusCode::Unavailable,
                "Sluice was built without the CUDA headers");
}
#endif

#ifndef SLUICE_HAS_HIP
Result<Driver *> driver::loadHIP() {
  return Status(StatusCode::Unavailable,
                "Sluice was built without the HIP headers");
}
#endif
