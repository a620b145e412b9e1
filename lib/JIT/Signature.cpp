//===- Signature.cpp - Checks of a call's arguments -----------------------===//

#include "sluice/JIT/Signature.h"
#include "sluice/Support/Strings.h"

#include "llvm/ADT/STLExtras.h"

using namespace sluice;

static bool fits(int64_t declared, int64_t actual) {
  return declared == kDynamic || declared == actual;
}

static ElementType getStorageType(ElementType type) {
  return type == ElementType::Index ? ElementType::I64 : type;
}

/// Strides that no index multiplies are free. So is the offset, since the call
/// moves the base to suit it.
static bool hasLayout(const Parameter &parameter, const ArrayView &view) {
  if (!parameter.layout || view.empty())
    return view.isDense();
  for (auto [extent, declared, actual] :
       llvm::zip_equal(view.shape, parameter.layout->strides, view.strides))
    if (extent != 1 && !fits(declared, actual))
      return false;
  return true;
}

/// Compares spans, so views that interleave count as overlapping.
static bool overlap(const ArrayView &a, const ArrayView &b) {
  if (a.space != b.space || a.empty() || b.empty())
    return false;
  ArrayView::Span x = a.getSpan(), y = b.getSpan();
  auto distance = int64_t(uintptr_t(b.base) - uintptr_t(a.base));
  return x.begin < distance + y.end && distance + y.begin < x.end;
}

Status Signature::refuse(size_t position, std::string_view problem) const {
  return {StatusCode::InvalidArgument,
          concat(arguments[position].location, ": argument ", position, " of '",
                 name, "' ", problem)};
}

Status Signature::checkCount(size_t count) const {
  if (count == arguments.size())
    return {};
  return {StatusCode::InvalidArgument,
          concat(location, ": '", name, "' takes ", arguments.size(),
                 arguments.size() == 1 ? " argument" : " arguments", ", but ",
                 count, count == 1 ? " was" : " were", " given")};
}

Status Signature::checkType(size_t position, const ArrayView &argument) const {
  const Parameter &parameter = arguments[position];
  auto mismatch = [&](std::string_view what) {
    return refuse(position,
                  concat("has the wrong ", what, ": expected ",
                         parameter.typeName, ", got ", argument.getTypeName()));
  };
  if (getStorageType(argument.elementType) !=
      getStorageType(parameter.elementType))
    return mismatch("element type");
  if (argument.shape.size() != parameter.shape.size())
    return mismatch("rank");
  for (auto [declared, actual] : llvm::zip(parameter.shape, argument.shape))
    if (actual < 0 || !fits(declared, actual))
      return mismatch("shape");
  return {};
}

Status Signature::check(llvm::ArrayRef<ArrayView> given) const {
  SLUICE_TRY(checkCount(given.size()));
  for (auto [i, parameter, view] : llvm::enumerate(arguments, given)) {
    SLUICE_TRY(checkType(i, view));
    if (view.space != parameter.space)
      return refuse(i, parameter.space == MemorySpace::Host
                           ? "must be in host memory"
                           : "must be in device memory");
    if (view.strides.size() != view.shape.size() || !hasLayout(parameter, view))
      return refuse(i, concat("has strides that ", parameter.typeName,
                              " does not allow"));
  }

  for (auto [i, parameter] : llvm::enumerate(arguments)) {
    if (!parameter.isWritten)
      continue;
    for (auto [j, other] : llvm::enumerate(arguments))
      if (j != i && other.kind != Parameter::Kind::Scalar &&
          overlap(given[i], given[j]))
        return refuse(i, concat("is written, and overlaps argument ", j));
  }
  return {};
}
