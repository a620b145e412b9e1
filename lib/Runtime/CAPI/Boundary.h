//===- Boundary.h - Between C's types and the runtime's -------------------===//

#ifndef SLUICE_LIB_RUNTIME_CAPI_BOUNDARY_H
#define SLUICE_LIB_RUNTIME_CAPI_BOUNDARY_H

#include "sluice-c/Runtime.h"
#include "sluice/Runtime/Allocator.h"
#include "sluice/Support/Array.h"

namespace sluice::runtime {

/// What SluiceArray::owner points to. Results may share an allocation.
using Owner = std::shared_ptr<Buffer>;

/// Keeps a failure's message for sluice_last_error, and returns the code.
int32_t report(const Status &status);

/// Checks a caller's array. A failure's message is the end of a sentence about
/// the array, such as "is null".
Result<ArrayView> importArray(const SluiceArray *array);

/// The rank must be at most SLUICE_MAX_RANK. `owner` may be null.
SluiceArray exportArray(const ArrayView &view, SluiceDevice *device,
                        Owner owner);

} // namespace sluice::runtime

#endif // SLUICE_LIB_RUNTIME_CAPI_BOUNDARY_H
