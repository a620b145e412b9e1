//===- Arrays.cpp - Making, sharing and freeing arrays --------------------===//

#include "CAPI/Arrays.h"
#include "CAPI/Handles.h"
#include "Memory/ForeignWork.h"

using namespace sluice;
using namespace sluice::runtime;

static_assert(SLUICE_I1 == int(ElementType::I1) &&
              SLUICE_INDEX == int(ElementType::Index) &&
              SLUICE_F64 == int(ElementType::F64));

/// A row-major view with no memory yet. Fails as importArray does.
static Result<ArrayView> describe(int32_t type, int32_t rank,
                                  const int64_t *shape) {
  if (type < SLUICE_I1 || type > SLUICE_F64)
    return invalidArgument("has the unknown element type ", type);
  if (rank < 0 || rank > SLUICE_MAX_RANK)
    return invalidArgument("has rank ", rank, ", which is not from 0 to ",
                           SLUICE_MAX_RANK);
  if (rank > 0 && !shape)
    return invalidArgument("has a null shape");
  std::span extents(shape, rank);
  if (Result<int64_t> size = computeByteSize(ElementType(type), extents);
      !size.ok())
    return size.status().withContext("has an invalid shape");
  return ArrayView::getDense(ElementType(type), extents, MemorySpace::Host,
                             nullptr);
}

/// Whether the bytes from the first element to the farthest can be counted.
static bool hasBoundedSpan(const ArrayView &view) {
  constexpr int64_t kMaxReach = INT64_MAX / 16 / SLUICE_MAX_RANK;
  for (size_t i = 0; i < view.shape.size(); ++i) {
    int64_t reach = 0;
    if (__builtin_mul_overflow(view.shape[i] - 1, view.strides[i], &reach) ||
        reach > kMaxReach || reach < -kMaxReach)
      return false;
  }
  return true;
}

/// Places `view`, which `describe` gave, at `data`. Fails as importArray does.
static Status place(ArrayView &view, const SluiceDevice *device, void *data,
                    const int64_t *strides, Alignment alignment) {
  view.space = device ? MemorySpace::Device : MemorySpace::Host;
  view.base = static_cast<std::byte *>(data);
  if (strides)
    std::copy_n(strides, view.strides.size(), view.strides.begin());
  if (view.empty())
    return {};
  if (!data)
    return invalidArgument("has no data");
  if (alignment == Alignment::Element &&
      (uintptr_t(data) & (getByteSize(view.elementType) - 1)) != 0)
    return invalidArgument("has data that is not aligned to its elements");
  if (!hasBoundedSpan(view))
    return invalidArgument("has strides that overflow");
  return {};
}

Result<ArrayView> runtime::importArray(const SluiceArray *array,
                                       Alignment alignment) {
  if (!array)
    return invalidArgument("is null");
  Result<ArrayView> view = describe(array->type, array->rank, array->shape);
  SLUICE_TRY(view.status());
  SLUICE_TRY(
      place(*view, array->device, array->data, array->strides, alignment));
  view->allocation = array->allocation;
  return view;
}

SluiceArray runtime::exportArray(const ArrayView &view, SluiceDevice *device,
                                 Ref<Owner> owner) {
  SluiceArray array = {};
  array.type = int32_t(view.elementType);
  array.rank = int32_t(view.shape.size());
  array.device = view.space == MemorySpace::Device ? device : nullptr;
  array.data = view.base + view.offset * int64_t(getByteSize(view.elementType));
  std::ranges::copy(view.shape, array.shape);
  std::ranges::copy(view.strides, array.strides);
  array.allocation = view.allocation;
  array.owner = owner.release();
  return array;
}

Result<SluiceArray> runtime::allocateArray(const ArrayView &like,
                                           SluiceDevice *device,
                                           SluiceStream *stream) {
  SLUICE_TRY_ASSIGN(int64_t size,
                    computeByteSize(like.elementType, like.shape));
  Ref<Owner> owner(new Owner);
  Allocator allocator = getAllocator(device);
  SLUICE_TRY_ASSIGN(owner->buffer,
                    stream ? allocator.allocate(size, Stream(stream))
                           : allocator.allocate(size));
  ArrayView view = ArrayView::getDense(
      like.elementType, like.shape,
      device ? MemorySpace::Device : MemorySpace::Host, owner->buffer.data());
  return exportArray(view, device, std::move(owner));
}

/// Completes the sentence that a failure of `describe` or `place` ends.
static Status aboutArray(const Status &status) {
  return status.ok() ? status : invalidArgument("the array ", status.message());
}

static Status borrow(SluiceDevice *device, void *data, Result<ArrayView> view,
                     const int64_t *strides, Alignment alignment,
                     SluiceArray *array) {
  SLUICE_REQUIRE(array);
  SLUICE_TRY(aboutArray(view.status()));
  SLUICE_TRY(aboutArray(place(*view, device, data, strides, alignment)));
  *array = exportArray(*view, device, {});
  return {};
}

int32_t sluice_array_wrap(void *data, int32_t type, int32_t rank,
                          const int64_t *shape, SluiceArray *array) {
  return answer([&] {
    return borrow(nullptr, data, describe(type, rank, shape), nullptr,
                  Alignment::Element, array);
  });
}

int32_t sluice_array_borrow(SluiceDevice *device, void *data, int32_t type,
                            int32_t rank, const int64_t *shape,
                            const int64_t *strides, SluiceRelease release,
                            void *context, SluiceArray *array) {
  return answer([&]() -> Status {
    SLUICE_TRY(borrow(device, data, describe(type, rank, shape), strides,
                      Alignment::Any, array));
    if (release)
      array->owner = Owner::create(release, context).release();
    return {};
  });
}

int32_t sluice_array_allocate(SluiceDevice *device, int32_t type, int32_t rank,
                              const int64_t *shape, SluiceArray *array) {
  return answer([&]() -> Status {
    SLUICE_REQUIRE(array);
    Result<ArrayView> view = describe(type, rank, shape);
    SLUICE_TRY(aboutArray(view.status()));
    return store(allocateArray(*view, device, /*stream=*/nullptr), array);
  });
}

int32_t sluice_array_share(const SluiceArray *array, SluiceArray *share) {
  return answer([&]() -> Status {
    SLUICE_REQUIRE(array);
    SLUICE_REQUIRE(share);
    *share = *array;
    share->owner = Ref(getOwner(*array)).release();
    return {};
  });
}

int32_t sluice_array_keep_alive(const SluiceArray *array,
                                SluiceStream *stream) {
  return answer([&]() -> Status {
    SLUICE_REQUIRE(array);
    SLUICE_TRY(checkStream(stream));
    if (Owner *owner = getOwner(*array)) {
      markForeignWork(*stream);
      keepUntilDone(*owner, *stream);
    }
    return {};
  });
}

void sluice_array_free(SluiceArray *array) {
  if (!array)
    return;
  auto owner = Ref<Owner>::adopt(getOwner(std::exchange(*array, {})));
  bool isBorrowed = owner && owner->release;
  owner = {};
  if (isBorrowed)
    sluice_poll();
}
