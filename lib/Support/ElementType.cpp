//===- ElementType.cpp - The scalars that cross into a program ------------===//

#include "sluice/Support/ElementType.h"
#include "sluice/Support/Strings.h"

#include <array>

using namespace sluice;

/// Indexed by ElementType.
static constexpr auto kNames = std::to_array<std::string_view>(
    {"i1", "i8", "i16", "i32", "i64", "index", "f16", "bf16", "f32", "f64"});
static_assert(kNames.size() == size_t(ElementType::F64) + 1);

std::string_view sluice::getName(ElementType type) {
  return kNames[size_t(type)];
}

std::optional<ElementType> sluice::parseElementType(std::string_view name) {
  for (size_t i = 0; i < kNames.size(); ++i)
    if (kNames[i] == name)
      return ElementType(i);
  return std::nullopt;
}

std::string sluice::listElementTypes() {
  std::string text;
  for (std::string_view name : kNames)
    text += concat(text.empty() ? "" : ", ", name);
  return text;
}

bool sluice::isFloat(ElementType type) { return type >= ElementType::F16; }

std::string sluice::formatShape(std::span<const int64_t> shape,
                                ElementType type) {
  std::string text;
  for (int64_t extent : shape)
    text += extent == kDynamic ? "?x" : concat(extent, 'x');
  return text += getName(type);
}
