//===- DriverBackend.h - The CUDA and HIP backends ------------------------===//

#ifndef SLUICE_LIB_RUNTIME_BACKENDS_DRIVER_DRIVERBACKEND_H
#define SLUICE_LIB_RUNTIME_BACKENDS_DRIVER_DRIVERBACKEND_H

#include "sluice-c/Backend.h"

namespace sluice::runtime::driver {

/// A backend that the build left out has no devices, and says why.
SluiceBackend getCUDABackendTable();
SluiceBackend getHIPBackendTable();

} // namespace sluice::runtime::driver

#endif // SLUICE_LIB_RUNTIME_BACKENDS_DRIVER_DRIVERBACKEND_H
