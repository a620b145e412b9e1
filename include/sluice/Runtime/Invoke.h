//===- Invoke.h - Calling compiled code with arrays -----------------------===//

#ifndef SLUICE_RUNTIME_INVOKE_H
#define SLUICE_RUNTIME_INVOKE_H

#include "sluice/Runtime/Allocator.h"
#include "sluice/Runtime/Program.h"
#include "sluice/Support/Signature.h"

namespace sluice::runtime {

/// What a call returned. It owns the memory that the call allocated for its
/// results. A result may instead be a view of an argument or of a constant, so
/// it is valid only while the arguments and the program live too.
struct Results {
  std::span<const ArrayView> getViews() const { return views; }
  /// The device that holds `view`, if the call allocated it on one. A program
  /// that uses several devices may leave a result on any of them.
  std::optional<Device> findDevice(const ArrayView &view) const {
    for (const Buffer &buffer : buffers)
      if (buffer.data() == view.allocation)
        return buffer.getDevice();
    return std::nullopt;
  }

  SmallArray<ArrayView, 1> views;
  /// For each result, its allocation, unless the call did not make it or an
  /// earlier result has it.
  SmallArray<Buffer, 1> buffers;
  /// On the heap, so that the views survive a move.
  std::vector<uint64_t> scalars;
};

/// Checks the arguments and calls `entry`, which belongs to `program`.
///
/// Host arguments must be ready, and the call has finished with them when it
/// returns. Device arguments must be ready on the thread's current stream. They
/// must outlive that stream's work, on which device results become ready and a
/// late failure shows.
SLUICE_RUNTIME_EXPORT Result<Results>
invoke(Program &program, SluiceEntry entry, const Signature &signature,
       Device device, std::span<const ArrayView> arguments);

/// Copies between views of one shape and type that do not overlap. One is in
/// host memory, and the other there too or on `device`. It uses the thread's
/// current stream and waits for it, which sync debugging does not report.
SLUICE_RUNTIME_EXPORT Status copyArray(const ArrayView &source,
                                       const ArrayView &target, Device device);

} // namespace sluice::runtime

#endif // SLUICE_RUNTIME_INVOKE_H
