//===- JSON.cpp - Text and times in a trace file --------------------------===//

#include "Trace/JSON.h"
#include "sluice/Support/Strings.h"

#include <array>
#include <bit>

using namespace sluice::runtime;

/// The bytes of the character that starts `text`, or 0 if they are not valid.
static size_t measureCharacter(std::string_view text) {
  constexpr std::array<uint32_t, 5> kLeastCode = {0, 0, 0x80, 0x800, 0x10000};
  size_t length = std::countl_one(uint8_t(text.front()));
  if (length == 0)
    return 1;
  if (length == 1 || length > 4 || length > text.size())
    return 0;
  uint32_t code = uint8_t(text.front()) & (0x7F >> length);
  for (char byte : text.substr(1, length - 1)) {
    if (std::countl_one(uint8_t(byte)) != 1)
      return 0;
    code = code << 6 | (uint8_t(byte) & 0x3F);
  }
  bool isSurrogate = code >= 0xD800 && code <= 0xDFFF;
  return code < kLeastCode[length] || code > 0x10FFFF || isSurrogate ? 0
                                                                     : length;
}

std::string trace::quote(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string quoted = "\"";
  while (!text.empty()) {
    size_t length = measureCharacter(text);
    auto first = uint8_t(text.front());
    if (length == 0)
      quoted += "\\ufffd";
    else if (first < ' ')
      quoted += concat("\\u00", kDigits[first >> 4], kDigits[first & 15]);
    else if (first == '"' || first == '\\')
      quoted += concat('\\', text.front());
    else
      quoted += text.substr(0, length);
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return quoted + '"';
}

std::string trace::formatMember(std::string_view key, std::string_view text) {
  return text.empty() ? "" : concat(",\"", key, "\":", quote(text));
}

std::string trace::formatMicroseconds(int64_t nanoseconds) {
  return concat(nanoseconds / 1000, '.',
                concat(1000 + nanoseconds % 1000).substr(1));
}
