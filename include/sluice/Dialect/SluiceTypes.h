//===- SluiceTypes.h - Handle types ---------------------------------------===//

#ifndef SLUICE_DIALECT_SLUICETYPES_H
#define SLUICE_DIALECT_SLUICETYPES_H

#include "mlir/IR/Types.h"

#define GET_TYPEDEF_CLASSES
#include "sluice/Dialect/SluiceTypes.h.inc"

namespace sluice {

/// Whether `type` is that of a device, a stream or an event.
bool isHandleType(mlir::Type type);

} // namespace sluice

#endif // SLUICE_DIALECT_SLUICETYPES_H
