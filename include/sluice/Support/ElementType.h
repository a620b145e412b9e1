//===- ElementType.h - The scalars that cross into a program --------------===//

#ifndef SLUICE_SUPPORT_ELEMENTTYPE_H
#define SLUICE_SUPPORT_ELEMENTTYPE_H

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace sluice {

/// Integers are signless, as in MLIR. An I1 takes a byte, which is 0 or 1, and
/// an Index is stored as an I64. The values are part of the C ABI.
enum class ElementType : uint8_t {
  I1,
  I8,
  I16,
  I32,
  I64,
  Index,
  F16,
  BF16,
  F32,
  F64,
};

/// The extent of a dimension that is known only at run time. It is also used
/// for strides and offsets.
constexpr int64_t kDynamic = INT64_MIN;

/// Names are MLIR's, such as "bf16".
std::string_view getName(ElementType type);
std::optional<ElementType> parseElementType(std::string_view name);
/// All names, separated by commas.
std::string listElementTypes();

constexpr size_t getByteSize(ElementType type) {
  using enum ElementType;
  switch (type) {
  case I1:
  case I8:
    return 1;
  case I16:
  case F16:
  case BF16:
    return 2;
  case I32:
  case F32:
    return 4;
  default:
    return 8;
  }
}
bool isFloat(ElementType type);
/// I64 for an Index, and otherwise `type`.
constexpr ElementType getStorageType(ElementType type) {
  return type == ElementType::Index ? ElementType::I64 : type;
}

/// Spells a shape and its element type as MLIR does: "2x?xf32".
std::string formatShape(std::span<const int64_t> shape, ElementType type);

} // namespace sluice

#endif // SLUICE_SUPPORT_ELEMENTTYPE_H
