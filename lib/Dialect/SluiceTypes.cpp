//===- SluiceTypes.cpp - Handle types -------------------------------------===//

#include "sluice/Dialect/SluiceTypes.h"
#include "sluice/Dialect/SluiceDialect.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace sluice;

#define GET_TYPEDEF_CLASSES
#include "sluice/Dialect/SluiceTypes.cpp.inc"

void SluiceDialect::registerTypes() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "sluice/Dialect/SluiceTypes.cpp.inc"
      >();
}

bool sluice::isHandleType(Type type) {
  return isa<DeviceType, StreamType, EventType>(type);
}
