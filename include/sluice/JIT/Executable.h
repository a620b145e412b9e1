//===- Executable.h - A compiled function ---------------------------------===//

#ifndef SLUICE_JIT_EXECUTABLE_H
#define SLUICE_JIT_EXECUTABLE_H

#include "sluice/JIT/Signature.h"
#include "sluice/Runtime/Allocator.h"
#include "sluice/Runtime/Device.h"
#include "sluice/Runtime/Program.h"

namespace sluice {

/// What a call returned. It owns the memory that the call allocated for its
/// results. A result may instead be a view of an argument or of a constant, so
/// it is valid only while the arguments and the executable live too.
class Results {
public:
  llvm::ArrayRef<ArrayView> getViews() const { return views; }
  /// The device that holds `view`, if the call allocated it on one. A program
  /// that uses several devices may leave a result on any of them.
  std::optional<runtime::Device> findDevice(const ArrayView &view) const;

private:
  friend class Executable;

  llvm::SmallVector<ArrayView, 1> views;
  llvm::SmallVector<runtime::Buffer, 1> buffers;
  /// On the heap, so that the views survive a move.
  std::vector<uint64_t> scalars;
};

/// One entry function, ready to run on one device. Any number of threads may
/// invoke it at once. Destroying it waits for the work that uses its code.
class Executable {
public:
  /// `entry` points to a SluiceEntry, and keeps its code loaded.
  Executable(Signature signature, runtime::Device device,
             std::shared_ptr<void> entry);

  const Signature &getSignature() const { return state->signature; }
  runtime::Device getDevice() const { return state->device; }

  /// Checks the arguments and calls the function.
  ///
  /// Host arguments must be ready, and the call has finished with them when it
  /// returns. Device arguments must be ready on the thread's current stream.
  /// They must outlive that stream's work, on which device results become ready
  /// and a late failure shows.
  Result<Results> invoke(llvm::ArrayRef<ArrayView> arguments) const;

private:
  struct State {
    Signature signature;
    runtime::Device device;
    std::shared_ptr<void> entry;
    /// Last, so that it waits for its work before the code is unloaded.
    runtime::Program program;
  };

  std::unique_ptr<State> state;
};

} // namespace sluice

#endif // SLUICE_JIT_EXECUTABLE_H
