//===- LoadedObject.h - Object code, linked into this process -------------===//

#ifndef SLUICE_LIB_JIT_LOADEDOBJECT_H
#define SLUICE_LIB_JIT_LOADEDOBJECT_H

#include "sluice/Support/Status.h"

#include "llvm/ADT/StringRef.h"

namespace sluice {

/// Links `object` against what findHostSymbol offers, and returns the address
/// of `symbol`. The code stays mapped while a copy of the pointer lives.
Result<std::shared_ptr<void>> loadObject(llvm::StringRef object,
                                         llvm::StringRef symbol);

} // namespace sluice

#endif // SLUICE_LIB_JIT_LOADEDOBJECT_H
