//===- CPUBackend.h - The host's cores as a device ------------------------===//

#ifndef SLUICE_LIB_RUNTIME_BACKENDS_CPU_CPUBACKEND_H
#define SLUICE_LIB_RUNTIME_BACKENDS_CPU_CPUBACKEND_H

#include "sluice-c/Backend.h"

namespace sluice::runtime::cpu {

SluiceBackend getBackendTable();

} // namespace sluice::runtime::cpu

#endif // SLUICE_LIB_RUNTIME_BACKENDS_CPU_CPUBACKEND_H
