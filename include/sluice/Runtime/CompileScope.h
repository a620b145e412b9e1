//===- CompileScope.h - A compile in someone else's process ---------------===//

#ifndef SLUICE_RUNTIME_COMPILESCOPE_H
#define SLUICE_RUNTIME_COMPILESCOPE_H

#include "sluice/Runtime/Export.h"
#include "sluice/Support/Status.h"

#include <functional>

namespace sluice::runtime {

/// Calls `compile`, which uses LLVM, in the default floating-point mode. Exit
/// waits for it before LLVM's static objects are destroyed. It is refused once
/// they may have been, and in a child that was forked during another compile.
SLUICE_RUNTIME_EXPORT Status
runInCompileScope(const std::function<Status()> &compile);

} // namespace sluice::runtime

#endif // SLUICE_RUNTIME_COMPILESCOPE_H
