//===- Strings.cpp - Locale-independent text helpers ----------------------===//

#include "sluice/Support/Strings.h"

std::string sluice::normalizeName(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n\f\v";
  size_t first = text.find_first_not_of(spaces);
  if (first == std::string_view::npos)
    return {};
  std::string name(
      text.substr(first, text.find_last_not_of(spaces) - first + 1));
  for (char &c : name)
    if (c >= 'A' && c <= 'Z')
      c = static_cast<char>(c - 'A' + 'a');
  return name;
}
