//===- Signature.cpp - Checks of a call's arguments -----------------------===//

#include "sluice/Support/Signature.h"
#include "sluice/Support/Limits.h"
#include "sluice/Support/Strings.h"

using namespace sluice;

static bool fits(int64_t declared, int64_t actual) {
  return declared == kDynamic || declared == actual;
}

// Strides that no index multiplies are free. So is the offset, since the call
// moves the base to suit it.
bool Parameter::allowsStrides(const ArrayView &view) const {
  if (!layout || view.empty())
    return view.isDense();
  for (size_t i = 0; i < view.shape.size(); ++i)
    if (view.shape[i] != 1 && !fits(layout->strides[i], view.strides[i]))
      return false;
  return true;
}

Status Signature::refuse(size_t position, std::string_view problem) const {
  return {StatusCode::InvalidArgument,
          concat(arguments[position].location, ": argument ", position, " of '",
                 name, "' ", problem)};
}

Status Signature::checkRanks(size_t maxRank) const {
  for (const auto *side : {&arguments, &results})
    for (const Parameter &parameter : *side)
      if (parameter.shape.size() > maxRank)
        return {StatusCode::Unsupported,
                concat(parameter.location, ": ", parameter.typeName,
                       " has more than the ", maxRank,
                       " dimensions of a SluiceArray")};
  return {};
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
  for (size_t i = 0; i < argument.shape.size(); ++i)
    if (argument.shape[i] < 0 || !fits(parameter.shape[i], argument.shape[i]))
      return mismatch("shape");
  // With strides of 0, a little memory can stand for any shape.
  int64_t count = 1;
  for (int64_t size : argument.shape)
    if (__builtin_mul_overflow(count, std::max<int64_t>(size, 1), &count) ||
        count > limits::kTensorElements) [[unlikely]]
      return refuse(position, concat("is ", argument.getTypeName(),
                                     ", whose size overflows the limit of ",
                                     limits::kTensorElements, " elements"));
  return {};
}

Status Signature::check(std::span<const ArrayView> given) const {
  SLUICE_TRY(checkCount(given.size()));
  for (size_t i = 0; i < given.size(); ++i) {
    const Parameter &parameter = arguments[i];
    const ArrayView &view = given[i];
    SLUICE_TRY(checkType(i, view));
    if (view.space != parameter.space)
      return refuse(i, parameter.space == MemorySpace::Host
                           ? "must be in host memory"
                           : "must be in device memory");
    if (view.strides.size() != view.shape.size() ||
        !parameter.allowsStrides(view))
      return refuse(i, concat("has strides that ", parameter.typeName,
                              " does not allow"));
  }

  for (size_t i = 0; i < given.size(); ++i) {
    if (!arguments[i].isWritten)
      continue;
    for (size_t j = 0; j < given.size(); ++j)
      if (j != i && arguments[j].kind != Parameter::Kind::Scalar &&
          given[i].overlaps(given[j]))
        return refuse(i, concat("is written, and overlaps argument ", j));
  }
  return {};
}
