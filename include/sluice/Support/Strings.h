//===- Strings.h - Locale-independent text helpers ------------------------===//

#ifndef SLUICE_SUPPORT_STRINGS_H
#define SLUICE_SUPPORT_STRINGS_H

#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace sluice {

/// Drops outer white space and lowers ASCII letters: the spelling in which
/// names typed by users are compared.
std::string normalizeName(std::string_view text);

/// The parts of `list` between separators, without the empty ones.
std::vector<std::string_view> split(std::string_view list, char separator);

/// Joins strings and integers into one string.
template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::string text;
  auto append = [&]<typename Part>(const Part &part) {
    if constexpr (std::is_integral_v<Part> && !std::is_same_v<Part, char>)
      text += std::to_string(part);
    else
      text += part;
  };
  (append(parts), ...);
  return text;
}

} // namespace sluice

#endif // SLUICE_SUPPORT_STRINGS_H
