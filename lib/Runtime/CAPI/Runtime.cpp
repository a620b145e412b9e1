//===- Runtime.cpp - The functions of sluice-c/Runtime.h ------------------===//

#include "CAPI/Boundary.h"
#include "Errors.h"

#include "sluice/Runtime/Invoke.h"

using namespace sluice;
using namespace sluice::runtime;

static_assert(SLUICE_I1 == int(ElementType::I1) &&
              SLUICE_INDEX == int(ElementType::Index) &&
              SLUICE_F64 == int(ElementType::F64));

/// Plain bytes, so that static and thread-local destructors can still fail.
static thread_local std::array<char, 2048> lastError;

int32_t runtime::report(const Status &status) {
  if (!status.ok())
    lastError[status.message().copy(lastError.data(), lastError.size() - 1)] =
        '\0';
  return static_cast<int32_t>(status.code());
}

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
    int64_t limit = kMaxReach / std::max<int64_t>(view.shape[i] - 1, 1);
    if (view.shape[i] > 1 &&
        (view.strides[i] > limit || view.strides[i] < -limit))
      return false;
  }
  return true;
}

Result<ArrayView> runtime::importArray(const SluiceArray *array) {
  if (!array)
    return invalidArgument("is null");
  SLUICE_TRY_ASSIGN(ArrayView view,
                    describe(array->type, array->rank, array->shape));
  view.space = array->device ? MemorySpace::Device : MemorySpace::Host;
  view.allocation = array->allocation;
  view.base = static_cast<std::byte *>(array->data);
  view.strides.assign(std::span(array->strides, array->rank));
  if (view.empty())
    return view;
  if (!view.base)
    return invalidArgument("has no data");
  if (uintptr_t(view.base) % getByteSize(view.elementType) != 0)
    return invalidArgument("has data that is not aligned to its elements");
  if (!hasBoundedSpan(view))
    return invalidArgument("has strides that overflow");
  return view;
}

SluiceArray runtime::exportArray(const ArrayView &view, SluiceDevice *device,
                                 Owner owner) {
  SluiceArray array = {};
  array.type = int32_t(view.elementType);
  array.rank = int32_t(view.shape.size());
  array.device = view.space == MemorySpace::Device ? device : nullptr;
  array.data = view.base + view.offset * int64_t(getByteSize(view.elementType));
  std::ranges::copy(view.shape, array.shape);
  std::ranges::copy(view.strides, array.strides);
  array.allocation = view.allocation;
  array.owner = owner ? new Owner(std::move(owner)) : nullptr;
  return array;
}

/// Completes the sentence that a failure of importArray or `describe` ends.
static Result<ArrayView> about(std::string_view subject,
                               Result<ArrayView> view) {
  if (view.ok())
    return view;
  return invalidArgument(subject, ' ', view.status().message());
}

static Status getDevice(const char *name, SluiceDevice **device) {
  if (!name || !device)
    return invalidArgument(
        name ? "the place for the device" : "the device's name", " is null");
  SLUICE_TRY_ASSIGN(Device found, Device::get(name));
  *device = found.getHandle();
  return {};
}

static Result<ArrayView> describeNew(int32_t type, int32_t rank,
                                     const int64_t *shape,
                                     const SluiceArray *array) {
  if (!array)
    return invalidArgument("the place for the array is null");
  return about("the array", describe(type, rank, shape));
}

static Status wrap(void *data, Result<ArrayView> view, SluiceArray *array) {
  SLUICE_TRY(view.status());
  view->base = static_cast<std::byte *>(data);
  SluiceArray wrapped = exportArray(*view, nullptr, nullptr);
  SLUICE_TRY(about("the array", importArray(&wrapped)).status());
  *array = wrapped;
  return {};
}

static Status allocate(SluiceDevice *device, Result<ArrayView> view,
                       SluiceArray *array) {
  SLUICE_TRY(view.status());
  Allocator allocator =
      device ? Allocator::get(Device(device)) : Allocator::getHost();
  SLUICE_TRY_ASSIGN(Buffer buffer, allocator.allocate(view->getSpan().end));
  view->space = device ? MemorySpace::Device : MemorySpace::Host;
  view->allocation = view->base = static_cast<std::byte *>(buffer.data());
  *array =
      exportArray(*view, device, std::make_shared<Buffer>(std::move(buffer)));
  return {};
}

static Status copy(const SluiceArray *source, const SluiceArray *target) {
  SLUICE_TRY_ASSIGN(ArrayView from, about("the source", importArray(source)));
  SLUICE_TRY_ASSIGN(ArrayView to, about("the target", importArray(target)));
  if (getStorageType(from.elementType) != getStorageType(to.elementType) ||
      from.shape != to.shape)
    return invalidArgument("cannot copy ", from.getTypeName(), " to ",
                           to.getTypeName());
  if (source->device == target->device && from.overlaps(to))
    return invalidArgument("the source and the target overlap");

  if (source->device && target->device) {
    SLUICE_TRY_ASSIGN(HostArray between,
                      HostArray::create(from.elementType, from.shape));
    SLUICE_TRY(copyArray(from, between.getView(), Device(source->device)));
    return copyArray(between.getView(), to, Device(target->device));
  }
  SLUICE_TRY(copyArray(
      from, to, Device(source->device ? source->device : target->device)));
  // LLVM leaves the other bits of a stored i1 unspecified.
  if (to.elementType == ElementType::I1 && !target->device && to.isDense())
    for (std::byte &byte : std::span(to.base, to.getSpan().end))
      byte &= std::byte(1);
  return {};
}

uint32_t sluice_abi_version() { return SLUICE_ABI_VERSION; }

const char *sluice_last_error() { return lastError.data(); }

int32_t sluice_get_device(const char *name, SluiceDevice **device) {
  return report(getDevice(name, device));
}

int32_t sluice_synchronize(SluiceDevice *device) {
  return report(device ? Device(device).synchronize()
                       : invalidArgument("the device is null"));
}

int32_t sluice_array_wrap(void *data, int32_t type, int32_t rank,
                          const int64_t *shape, SluiceArray *array) {
  return report(wrap(data, describeNew(type, rank, shape, array), array));
}

int32_t sluice_array_allocate(SluiceDevice *device, int32_t type, int32_t rank,
                              const int64_t *shape, SluiceArray *array) {
  return report(allocate(device, describeNew(type, rank, shape, array), array));
}

void sluice_array_free(SluiceArray *array) {
  if (array)
    delete static_cast<Owner *>(std::exchange(*array, {}).owner);
}

int32_t sluice_array_copy(const SluiceArray *source,
                          const SluiceArray *target) {
  return report(copy(source, target));
}
