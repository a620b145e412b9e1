//===- Threads.h - How many threads run CPU kernels -----------------------===//

#ifndef SLUICE_RUNTIME_THREADS_H
#define SLUICE_RUNTIME_THREADS_H

#include "sluice/Runtime/Export.h"
#include "sluice/Support/Status.h"

namespace sluice::runtime {

inline constexpr int32_t kMaxThreads = 1024;

/// Wins over SLUICE_NUM_THREADS. The count cannot change once the CPU device
/// is initialised. Safe from any thread.
SLUICE_RUNTIME_EXPORT Status setNumThreads(int32_t count);

/// The count that was set, else SLUICE_NUM_THREADS, else the number of cores
/// that the process may run on. Safe from any thread.
SLUICE_RUNTIME_EXPORT Result<int32_t> getNumThreads();

} // namespace sluice::runtime

#endif // SLUICE_RUNTIME_THREADS_H
