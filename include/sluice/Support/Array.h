//===- Array.h - Arguments and results of a program -----------------------===//

#ifndef SLUICE_SUPPORT_ARRAY_H
#define SLUICE_SUPPORT_ARRAY_H

#include "sluice/Support/ElementType.h"
#include "sluice/Support/SmallArray.h"
#include "sluice/Support/Status.h"

#include <cstdlib>

namespace sluice {

/// The values are part of the ABI of stored programs.
enum class MemorySpace : uint8_t { Host, Device };

/// A number for each dimension.
using Dimensions = SmallArray<int64_t, 4>;

/// Borrowed elements in host or device memory. A scalar is a host view of rank
/// 0. Offsets and strides count elements.
struct ArrayView {
  /// The bytes from `begin` up to `end`, relative to `base`.
  struct Span {
    int64_t begin = 0;
    int64_t end = 0;
  };

  ElementType elementType = ElementType::F32;
  MemorySpace space = MemorySpace::Host;
  /// Where the allocation that holds the elements starts.
  void *allocation = nullptr;
  /// The first element is `offset` elements past `base`.
  std::byte *base = nullptr;
  int64_t offset = 0;
  Dimensions shape;
  Dimensions strides;

  /// A row-major view of a whole allocation.
  static ArrayView getDense(ElementType elementType,
                            std::span<const int64_t> shape, MemorySpace space,
                            void *allocation);

  bool empty() const { return std::ranges::find(shape, 0) != shape.end(); }
  /// Whether the elements are row-major with no gaps.
  bool isDense() const;
  /// The smallest span that holds every element.
  Span getSpan() const;
  /// Compares spans, so views that interleave count as overlapping.
  bool overlaps(const ArrayView &other) const;
  /// The shape and element type, such as "2x3xf32".
  std::string getTypeName() const { return formatShape(shape, elementType); }
};

/// The size of a dense array, unless it overflows.
Result<int64_t> computeByteSize(ElementType elementType,
                                std::span<const int64_t> shape);

/// Copies between host views of one shape and element size that do not overlap.
void copyElements(const ArrayView &source, const ArrayView &target);

/// A row-major array that owns its host memory.
class HostArray {
public:
  /// The elements are not initialised.
  static Result<HostArray> create(ElementType elementType,
                                  std::span<const int64_t> shape);

  const ArrayView &getView() const { return view; }
  ElementType getElementType() const { return view.elementType; }
  std::span<const int64_t> getShape() const { return view.shape; }
  int64_t getNumElements() const {
    return byteSize / int64_t(getByteSize(view.elementType));
  }

  std::span<std::byte> getBytes() { return {view.base, size_t(byteSize)}; }
  std::span<const std::byte> getBytes() const {
    return {view.base, size_t(byteSize)};
  }

  /// The bits of the element at a row-major position, zero-extended.
  uint64_t getBits(int64_t position) const;
  void setBits(int64_t position, uint64_t bits);

private:
  struct Free {
    void operator()(void *memory) const { std::free(memory); }
  };

  HostArray(ArrayView view, int64_t byteSize)
      : memory(view.allocation), view(std::move(view)), byteSize(byteSize) {}

  std::unique_ptr<void, Free> memory;
  ArrayView view;
  int64_t byteSize;
};

} // namespace sluice

#endif // SLUICE_SUPPORT_ARRAY_H
