//===- Strings.cpp - Locale-independent text helpers ----------------------===//

#include "sluice/Support/Strings.h"

#include <algorithm>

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

std::vector<std::string_view> sluice::split(std::string_view list,
                                            char separator) {
  std::vector<std::string_view> parts;
  while (!list.empty()) {
    std::string_view part = list.substr(0, list.find(separator));
    list.remove_prefix(std::min(part.size() + 1, list.size()));
    if (!part.empty())
      parts.push_back(part);
  }
  return parts;
}
