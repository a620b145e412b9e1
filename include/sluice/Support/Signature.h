//===- Signature.h - What an entry function takes and gives ---------------===//

#ifndef SLUICE_SUPPORT_SIGNATURE_H
#define SLUICE_SUPPORT_SIGNATURE_H

#include "sluice/Support/Array.h"

#include <vector>

namespace sluice {

/// An argument or a result, as the source declared it.
struct Parameter {
  /// The values are part of the ABI of stored programs.
  enum class Kind : uint8_t { Scalar, Tensor, MemRef };

  /// A memref's strided layout. Any value may be kDynamic.
  struct Layout {
    int64_t offset = 0;
    Dimensions strides;
  };

  /// Whether `view`, which has this parameter's shape, has its strides too.
  bool allowsStrides(const ArrayView &view) const;

  Kind kind = Kind::Scalar;
  ElementType elementType = ElementType::F32;
  /// Tensors are in device memory, and scalars in host memory.
  MemorySpace space = MemorySpace::Host;
  /// An extent may be kDynamic.
  Dimensions shape;
  /// Absent for dense row-major elements.
  std::optional<Layout> layout;
  /// Whether the function may write this argument. Only a memref can be.
  bool isWritten = false;
  /// The type as the source spells it.
  std::string typeName;
  /// "file:line:column".
  std::string location;
};

struct Signature {
  std::string name;
  /// "file:line:column".
  std::string location;
  std::vector<Parameter> arguments;
  std::vector<Parameter> results;

  /// Checks that a C caller's arrays have room for every dimension.
  Status checkRanks(size_t maxRank) const;
  Status checkCount(size_t count) const;
  /// Checks the element type and shape of the argument at `position`.
  Status checkType(size_t position, const ArrayView &argument) const;
  /// Checks the count and each type, memory space and layout, and that no
  /// written argument overlaps another. Allocates nothing on success.
  Status check(std::span<const ArrayView> given) const;

  /// A failure located at the argument at `position`. `problem` continues the
  /// sentence "argument 0 of 'main' ".
  Status refuse(size_t position, std::string_view problem) const;
};

} // namespace sluice

#endif // SLUICE_SUPPORT_SIGNATURE_H
