//===- SluiceDialect.h - The sluice dialect -------------------------------===//

#ifndef SLUICE_DIALECT_SLUICEDIALECT_H
#define SLUICE_DIALECT_SLUICEDIALECT_H

#include "mlir/IR/Dialect.h"

#include "sluice/Dialect/SluiceDialect.h.inc"

#endif // SLUICE_DIALECT_SLUICEDIALECT_H
