//===- ByteSize.cpp - Sizes as users write them ---------------------------===//

#include "sluice/Support/ByteSize.h"
#include "sluice/Support/Strings.h"

#include <charconv>
#include <cstdlib>

using namespace sluice;

Result<uint64_t> sluice::readByteSize(const char *variable, uint64_t fallback) {
  const char *value = secure_getenv(variable);
  std::string text = normalizeName(value ? value : "");
  if (text.empty())
    return fallback;

  int shift = 0;
  if (size_t unit = std::string_view("kmg").find(text.back());
      unit != std::string_view::npos) {
    shift = 10 * int(unit + 1);
    text.pop_back();
  }
  uint64_t count = 0;
  const char *end = text.data() + text.size();
  if (auto [stop, error] = std::from_chars(text.data(), end, count);
      error == std::errc() && stop == end)
    return count > UINT64_MAX >> shift ? UINT64_MAX : count << shift;
  return Status(StatusCode::InvalidArgument,
                concat("invalid ", variable, " '", value,
                       "': expected a number of bytes, such as 0, 500M or 2G"));
}
