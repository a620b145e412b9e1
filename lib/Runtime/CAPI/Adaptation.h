//===- Adaptation.h - Arguments that do not fit their parameters ----------===//

#ifndef SLUICE_LIB_RUNTIME_CAPI_ADAPTATION_H
#define SLUICE_LIB_RUNTIME_CAPI_ADAPTATION_H

#include "CAPI/Owner.h"
#include "sluice/Support/Signature.h"

namespace sluice::runtime {

/// Does what SLUICE_INVOKE_ADAPT asks for, in one call on the current `stream`.
class Adaptation {
public:
  Adaptation(const Signature &signature, SluiceStream &stream)
      : signature(signature), stream(stream) {}

  /// Makes `view` and `owner`, which are those of `argument`, what to pass for
  /// it. A copy lives at least as long as this object.
  Status adapt(size_t position, const SluiceArray &argument, ArrayView &view,
               Owner *&owner);

  /// After the call: copies written arguments back, and waits for the work on
  /// host memory.
  Status finish();

private:
  struct Copy {
    SluiceArray original, copy;
    Ref<Owner> owner;
    bool isWritten;
  };

  bool fits(const Parameter &parameter, const ArrayView &view) const;
  Status fill(const SluiceArray &original, const ArrayView &view,
              const SluiceArray &copy);

  const Signature &signature;
  SluiceStream &stream;
  std::vector<Copy> copies;
  bool usesHostMemory = false;
};

} // namespace sluice::runtime

#endif // SLUICE_LIB_RUNTIME_CAPI_ADAPTATION_H
