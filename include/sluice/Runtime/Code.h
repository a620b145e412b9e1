//===- Code.h - What a SluiceExecutable runs ------------------------------===//
//
// The runtime implements executables without knowing whether their code comes
// from a compiler or from a library.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_RUNTIME_CODE_H
#define SLUICE_RUNTIME_CODE_H

#include "sluice/Runtime/Invoke.h"

#include <functional>

struct SluiceExecutable;

namespace sluice::runtime {

/// An entry function. Any number of threads may use it at once.
class Code {
public:
  virtual ~Code() = default;

  virtual const Signature &getSignature() const = 0;
  /// As runtime::invoke. `device` is one that the code was made for.
  virtual Result<Results> invoke(Device device,
                                 std::span<const ArrayView> arguments) = 0;
};

/// Makes the code for a device. Calls of it do not overlap.
using CodeMaker = std::function<Result<std::shared_ptr<Code>>(Device)>;

/// Makes the code for `device` now, and for each other device at its first use.
SLUICE_RUNTIME_EXPORT Result<SluiceExecutable *>
createExecutable(Device device, CodeMaker makeCode);

} // namespace sluice::runtime

#endif // SLUICE_RUNTIME_CODE_H
