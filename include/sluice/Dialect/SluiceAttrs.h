//===- SluiceAttrs.h - Attributes -----------------------------------------===//

#ifndef SLUICE_DIALECT_SLUICEATTRS_H
#define SLUICE_DIALECT_SLUICEATTRS_H

#include "mlir/IR/Attributes.h"
#include "mlir/IR/Types.h"

#define GET_ATTRDEF_CLASSES
#include "sluice/Dialect/SluiceAttrs.h.inc"

namespace sluice {

/// Whether `type` is a memref in `#sluice.device_memory`.
bool isDeviceMemory(mlir::Type type);

} // namespace sluice

#endif // SLUICE_DIALECT_SLUICEATTRS_H
