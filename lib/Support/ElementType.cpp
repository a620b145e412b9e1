//===- ElementType.cpp - The scalars that cross into a program ------------===//

#include "sluice/Support/ElementType.h"
#include "sluice/Support/Strings.h"

#include <array>

using namespace sluice;

namespace {
struct Description {
  std::string_view name;
  size_t byteSize;
};
} // namespace

/// Indexed by ElementType.
static constexpr auto kDescriptions = std::to_array<Description>({
    {"i1", 1},
    {"i8", 1},
    {"i16", 2},
    {"i32", 4},
    {"i64", 8},
    {"index", 8},
    {"f16", 2},
    {"bf16", 2},
    {"f32", 4},
    {"f64", 8},
});
static_assert(kDescriptions.size() == size_t(ElementType::F64) + 1);

std::string_view sluice::getName(ElementType type) {
  return kDescriptions[size_t(type)].name;
}

std::optional<ElementType> sluice::parseElementType(std::string_view name) {
  for (size_t i = 0; i < kDescriptions.size(); ++i)
    if (kDescriptions[i].name == name)
      return ElementType(i);
  return std::nullopt;
}

std::string sluice::listElementTypes() {
  std::string text;
  for (const Description &description : kDescriptions)
    text += concat(text.empty() ? "" : ", ", description.name);
  return text;
}

size_t sluice::getByteSize(ElementType type) {
  return kDescriptions[size_t(type)].byteSize;
}

bool sluice::isFloat(ElementType type) { return type >= ElementType::F16; }

ElementType sluice::getStorageType(ElementType type) {
  return type == ElementType::Index ? ElementType::I64 : type;
}

std::string sluice::formatShape(std::span<const int64_t> shape,
                                ElementType type) {
  std::string text;
  for (int64_t extent : shape)
    text += extent == kDynamic ? "?x" : concat(extent, 'x');
  return text += getName(type);
}
