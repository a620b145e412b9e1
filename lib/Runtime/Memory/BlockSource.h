//===- BlockSource.h - Memory from an embedder ----------------------------===//

#ifndef SLUICE_LIB_RUNTIME_MEMORY_BLOCKSOURCE_H
#define SLUICE_LIB_RUNTIME_MEMORY_BLOCKSOURCE_H

#include "sluice/Runtime/ABI.h"
#include "sluice/Support/Status.h"

namespace sluice::runtime {

/// Stands in for the driver or the operating system. Safe to use from any
/// thread.
class BlockSource {
public:
  explicit BlockSource(bool allowsCaching) : allowsCaching(allowsCaching) {}
  virtual ~BlockSource() = default;

  /// The work that `stream` holds may still use the memory. It may be null.
  virtual Result<void *> allocate(size_t bytes, SluiceStream *stream) const = 0;
  /// No pending work uses the memory.
  virtual void deallocate(void *address, size_t bytes) const = 0;

  /// Otherwise a freed block is kept only while work uses it.
  const bool allowsCaching;
};

} // namespace sluice::runtime

#endif // SLUICE_LIB_RUNTIME_MEMORY_BLOCKSOURCE_H
