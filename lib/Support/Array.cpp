//===- Array.cpp - Arguments and results of a program ---------------------===//

#include "sluice/Support/Array.h"
#include "sluice/Support/Strings.h"

#include <bit>
#include <cstring>

using namespace sluice;

static_assert(std::endian::native == std::endian::little,
              "getBits and setBits take the low bytes to come first");

/// A cache line, and the widest vector.
static constexpr size_t kHostAlignment = 64;

ArrayView ArrayView::getDense(ElementType elementType,
                              std::span<const int64_t> shape, MemorySpace space,
                              void *allocation) {
  ArrayView view;
  view.elementType = elementType;
  view.space = space;
  view.allocation = allocation;
  view.base = static_cast<std::byte *>(allocation);
  view.shape.assign(shape);
  view.strides = Dimensions(shape.size());
  int64_t stride = 1;
  for (size_t i = shape.size(); i-- > 0; stride *= shape[i])
    view.strides[i] = stride;
  return view;
}

bool ArrayView::isDense() const {
  if (empty())
    return true;
  int64_t expected = 1;
  for (size_t i = shape.size(); i-- > 0; expected *= shape[i])
    if (shape[i] != 1 && strides[i] != expected)
      return false;
  return true;
}

ArrayView::Span ArrayView::getSpan() const {
  if (empty())
    return {};
  int64_t first = offset, last = offset;
  for (size_t i = 0; i < shape.size(); ++i)
    (strides[i] < 0 ? first : last) += (shape[i] - 1) * strides[i];
  auto size = int64_t(getByteSize(elementType));
  return {first * size, (last + 1) * size};
}

bool ArrayView::overlaps(const ArrayView &other) const {
  if (space != other.space || empty() || other.empty())
    return false;
  Span x = getSpan(), y = other.getSpan();
  auto distance = int64_t(uintptr_t(other.base) - uintptr_t(base));
  return x.begin < distance + y.end && distance + y.begin < x.end;
}

Result<int64_t> sluice::computeByteSize(ElementType elementType,
                                        std::span<const int64_t> shape) {
  // Zeros are left out of the product, since strides must not overflow either.
  auto size = int64_t(getByteSize(elementType));
  for (int64_t extent : shape)
    if (extent < 0 ||
        (extent > 0 && __builtin_mul_overflow(size, extent, &size)))
      return Status(StatusCode::InvalidArgument,
                    concat("the size of ", formatShape(shape, elementType),
                           extent < 0 ? " is negative" : " overflows"));
  return std::ranges::count(shape, 0) > 0 ? 0 : size;
}

void sluice::copyElements(const ArrayView &source, const ArrayView &target) {
  assert(source.shape == target.shape && "shapes differ");
  if (source.empty())
    return;

  // Inner dimensions that are dense on both sides are copied as one run.
  size_t rank = source.shape.size();
  int64_t run = 1;
  while (rank > 0 && source.strides[rank - 1] == run &&
         target.strides[rank - 1] == run)
    run *= source.shape[--rank];

  auto size = int64_t(getByteSize(source.elementType));
  Dimensions index(rank);
  int64_t from = source.offset, to = target.offset;
  while (true) {
    std::memcpy(target.base + to * size, source.base + from * size, run * size);
    size_t i = rank;
    for (; i > 0 && index[i - 1] == source.shape[i - 1] - 1; --i) {
      from -= index[i - 1] * source.strides[i - 1];
      to -= index[i - 1] * target.strides[i - 1];
      index[i - 1] = 0;
    }
    if (i == 0)
      return;
    ++index[i - 1];
    from += source.strides[i - 1];
    to += target.strides[i - 1];
  }
}

Result<HostArray> HostArray::create(ElementType elementType,
                                    std::span<const int64_t> shape) {
  SLUICE_TRY_ASSIGN(int64_t size, computeByteSize(elementType, shape));
  void *memory = std::aligned_alloc(
      kHostAlignment, (size / kHostAlignment + 1) * kHostAlignment);
  if (!memory)
    return Status(
        StatusCode::OutOfMemory,
        concat("out of host memory: ", formatShape(shape, elementType),
               " takes ", size, " bytes"));
  return HostArray(
      ArrayView::getDense(elementType, shape, MemorySpace::Host, memory), size);
}

uint64_t HostArray::getBits(int64_t position) const {
  assert(position >= 0 && position < getNumElements() && "out of bounds");
  size_t size = getByteSize(view.elementType);
  uint64_t bits = 0;
  std::memcpy(&bits, view.base + position * size, size);
  return bits;
}

void HostArray::setBits(int64_t position, uint64_t bits) {
  assert(position >= 0 && position < getNumElements() && "out of bounds");
  size_t size = getByteSize(view.elementType);
  std::memcpy(view.base + position * size, &bits, size);
}
