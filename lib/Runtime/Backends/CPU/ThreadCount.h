//===- ThreadCount.h - How many threads run CPU kernels -------------------===//

#ifndef SLUICE_LIB_RUNTIME_BACKENDS_CPU_THREADCOUNT_H
#define SLUICE_LIB_RUNTIME_BACKENDS_CPU_THREADCOUNT_H

#include "sluice/Runtime/Threads.h"

namespace sluice::runtime::cpu {

/// As getNumThreads(); after it succeeds, the count can no longer be changed.
Result<int32_t> freezeNumThreads();

} // namespace sluice::runtime::cpu

#endif // SLUICE_LIB_RUNTIME_BACKENDS_CPU_THREADCOUNT_H
