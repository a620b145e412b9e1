//===- ByteSize.h - Sizes as users write them -----------------------------===//

#ifndef SLUICE_SUPPORT_BYTESIZE_H
#define SLUICE_SUPPORT_BYTESIZE_H

#include "sluice/Support/Status.h"

namespace sluice {

/// Reads the size in the environment's `variable`: a number of bytes, with or
/// without K, M or G. An empty value, or none, gives `fallback`.
Result<uint64_t> readByteSize(const char *variable, uint64_t fallback);

} // namespace sluice

#endif // SLUICE_SUPPORT_BYTESIZE_H
