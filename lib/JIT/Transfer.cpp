//===- Transfer.cpp - Host arrays to and from a program -------------------===//

#include "sluice/JIT/Transfer.h"
#include "sluice/Runtime/SyncDebug.h"
#include "sluice/Support/Strings.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace sluice;
using namespace sluice::runtime;

/// Copies the bytes that `onDevice` spans from or to `onHost`, and waits.
static Status copySpan(const ArrayView &onDevice, std::byte *onHost,
                       int64_t direction, Device device) {
  ArrayView::Span span = onDevice.getSpan();
  Address source = {onDevice.allocation, onDevice.base + span.begin};
  Address target = {nullptr, onHost};
  if (direction == SLUICE_COPY_TO_DEVICE)
    std::swap(source, target);
  SLUICE_TRY_ASSIGN(Stream stream, Stream::getCurrent(device));
  SLUICE_TRY(stream.copy(source, target, span.end - span.begin, direction));
  UnreportedSyncScope unreported;
  return stream.synchronize();
}

namespace {
/// Host memory laid out like a strided view of device memory.
struct Mirror {
  HostArray bytes;
  ArrayView view;

  static Result<Mirror> create(ArrayView view) {
    ArrayView::Span span = view.getSpan();
    SLUICE_TRY_ASSIGN(
        HostArray bytes,
        HostArray::create(ElementType::I8, span.end - span.begin));
    view.space = MemorySpace::Host;
    view.allocation = view.base = bytes.getBytes().data();
    view.offset -= span.begin / int64_t(getByteSize(view.elementType));
    return Mirror{std::move(bytes), std::move(view)};
  }
};
} // namespace

Status sluice::upload(const HostArray &source, const ArrayView &target,
                      Device device) {
  if (target.space == MemorySpace::Host) {
    copyElements(source.getView(), target);
    return {};
  }
  if (target.isDense())
    return copySpan(target, source.getView().base, SLUICE_COPY_TO_DEVICE,
                    device);
  SLUICE_TRY_ASSIGN(Mirror mirror, Mirror::create(target));
  copyElements(source.getView(), mirror.view);
  return copySpan(target, mirror.view.base, SLUICE_COPY_TO_DEVICE, device);
}

static Status gather(const ArrayView &source, const ArrayView &target,
                     Device device) {
  if (source.space == MemorySpace::Host) {
    copyElements(source, target);
    return {};
  }
  if (source.isDense())
    return copySpan(source, target.base, SLUICE_COPY_FROM_DEVICE, device);
  SLUICE_TRY_ASSIGN(Mirror mirror, Mirror::create(source));
  SLUICE_TRY(
      copySpan(source, mirror.view.base, SLUICE_COPY_FROM_DEVICE, device));
  copyElements(mirror.view, target);
  return {};
}

Result<HostArray> sluice::download(const ArrayView &source, Device device) {
  SLUICE_TRY_ASSIGN(HostArray array,
                    HostArray::create(source.elementType, source.shape));
  SLUICE_TRY(gather(source, array.getView(), device));
  // LLVM leaves the other bits of a stored i1 unspecified.
  if (source.elementType == ElementType::I1)
    for (std::byte &byte : array.getBytes())
      byte &= std::byte(1);
  return array;
}

/// Gives `view` the strides and offset of `layout`, choosing those that are
/// dynamic. Fails with the end of a sentence for Signature::refuse.
static Status applyLayout(const Parameter::Layout &layout, ArrayView &view) {
  // Leaves room to turn elements into bytes, and to add the offset.
  constexpr int64_t kMaxReach = INT64_MAX / 32;
  auto tooLarge = [] {
    return Status(StatusCode::InvalidArgument, "spans too much memory");
  };
  view.offset = layout.offset == kDynamic ? 0 : layout.offset;
  if (std::abs(view.offset) > kMaxReach)
    return tooLarge();

  // From the smallest stride up, then the dynamic ones from the innermost out.
  auto order = llvm::to_vector(llvm::seq(view.shape.size()));
  std::ranges::sort(order, {}, [&](size_t i) {
    int64_t stride = layout.strides[i];
    return std::pair(stride == kDynamic ? INT64_MAX : std::abs(stride), ~i);
  });
  int64_t reach = 1;
  for (size_t i : order) {
    view.strides[i] = layout.strides[i] == kDynamic ? reach : layout.strides[i];
    if (view.empty() || view.shape[i] == 1)
      continue;
    int64_t step = std::abs(view.strides[i]);
    if (step < reach)
      return {StatusCode::Unsupported,
              "has strides under which elements may share memory"};
    reach =
        llvm::checkedMulAdd(view.shape[i] - 1, step, reach).value_or(INT64_MAX);
    if (reach > kMaxReach)
      return tooLarge();
  }
  return {};
}

Result<StagedArguments>
StagedArguments::create(const Executable &executable,
                        llvm::ArrayRef<HostArray> arrays) {
  const Signature &signature = executable.getSignature();
  Device device = executable.getDevice();
  SLUICE_TRY(signature.checkCount(arrays.size()));

  StagedArguments staged;
  for (auto [i, parameter, array] :
       llvm::enumerate(signature.arguments, arrays)) {
    ArrayView view = array.getView();
    SLUICE_TRY(signature.checkType(i, view));
    if (parameter.layout)
      if (Status status = applyLayout(*parameter.layout, view); !status.ok())
        return signature.refuse(i, status.message());

    // A negative stride or offset reaches below the base.
    ArrayView::Span span = view.getSpan();
    int64_t below = std::max<int64_t>(-span.begin, 0);
    Allocator allocator = parameter.space == MemorySpace::Host
                              ? Allocator::getHost()
                              : Allocator::get(device);
    SLUICE_TRY_ASSIGN(Buffer buffer, allocator.allocate(below + span.end));
    view.elementType = parameter.elementType;
    view.space = parameter.space;
    view.allocation = buffer.data();
    view.base = static_cast<std::byte *>(buffer.data()) + below;
    SLUICE_TRY(upload(array, view, device));
    staged.views.push_back(std::move(view));
    staged.buffers.push_back(std::move(buffer));
  }
  return staged;
}
