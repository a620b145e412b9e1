//===- HIPFunction.h - A function of the HIP library ----------------------===//

#ifndef SLUICE_LIB_RUNTIME_BACKENDS_HIP_HIPFUNCTION_H
#define SLUICE_LIB_RUNTIME_BACKENDS_HIP_HIPFUNCTION_H

#include "Backends/Driver/Binding.h"

// Without this the header overloads some functions with templates.
#define __HIP_DISABLE_CPP_FUNCTIONS__ // NOLINT(readability-identifier-naming)
#include <hip/hip_runtime_api.h>

namespace sluice::runtime::driver {

inline Function<decltype(&hipGetLastError)> takeLastHIPError{"hipGetLastError"};

/// HIP also keeps each error for the thread, where the application's next
/// hipGetLastError would find it.
inline void forgetLastHIPError() { takeLastHIPError(); }

template <typename Pointer>
using HIPFunction = Function<Pointer, forgetLastHIPError>;

} // namespace sluice::runtime::driver

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declared names.
#define SLUICE_HIP_FUNCTION(name, symbol)                                      \
  HIPFunction<decltype(&symbol)> name{#symbol};
// NOLINTEND(bugprone-macro-parentheses)

#endif // SLUICE_LIB_RUNTIME_BACKENDS_HIP_HIPFUNCTION_H
