//===- KernelFiles.h - A file for each kernel -----------------------------===//

#ifndef SLUICE_LIB_JIT_AHEADOFTIME_KERNELFILES_H
#define SLUICE_LIB_JIT_AHEADOFTIME_KERNELFILES_H

#include "Compilation.h"
#include "sluice/JIT/AheadOfTime.h"

namespace sluice {

/// The code of each kernel that `module`, which `compilation` lowered,
/// launches.
Result<std::vector<KernelFile>> extractKernels(const llvm::Module &module,
                                               Compilation &compilation);

} // namespace sluice

#endif // SLUICE_LIB_JIT_AHEADOFTIME_KERNELFILES_H
