//===- DeviceString.cpp - "type" and "type:index" -------------------------===//

#include "sluice/Support/DeviceString.h"
#include "sluice/Support/Strings.h"

#include <algorithm>
#include <charconv>

using namespace sluice;

static bool isDigit(char c) { return c >= '0' && c <= '9'; }
static bool isLetter(char c) { return c >= 'a' && c <= 'z'; }

static Status invalid(std::string cause) {
  return {StatusCode::InvalidArgument, std::move(cause)};
}

static Result<std::string> parseType(std::string_view type) {
  if (type.empty())
    return invalid("the device type is missing");
  auto isNameChar = [](char c) {
    return isLetter(c) || isDigit(c) || c == '_';
  };
  if (!isLetter(type.front()) ||
      !std::all_of(type.begin(), type.end(), isNameChar))
    return invalid("a device type is a letter followed by letters, digits and "
                   "underscores");
  return std::string(type == "rocm" ? "hip" : type);
}

static Result<int32_t> parseIndex(std::string_view digits) {
  if (digits.empty())
    return invalid("the index after ':' is missing");
  if (digits.find(':') != std::string_view::npos)
    return invalid("it has more than one ':'");
  if (digits.front() == '-')
    return invalid("the index is negative");
  if (digits.front() == '+')
    return invalid("the index has a sign");
  if (!std::all_of(digits.begin(), digits.end(), isDigit))
    return invalid("the index is not a decimal number");
  if (digits.size() > 1 && digits.front() == '0')
    return invalid("the index has a leading zero");
  int32_t index = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), index).ec !=
      std::errc())
    return invalid("the index is too large");
  return index;
}

static Result<DeviceString> parseNormalized(std::string_view text) {
  if (text.empty())
    return invalid("it is empty");
  size_t colon = text.find(':');
  DeviceString device;
  SLUICE_TRY_ASSIGN(device.type, parseType(text.substr(0, colon)));
  if (colon != std::string_view::npos) {
    SLUICE_TRY_ASSIGN(device.index, parseIndex(text.substr(colon + 1)));
  }
  return device;
}

Result<DeviceString> DeviceString::parse(std::string_view text) {
  Result<DeviceString> device = parseNormalized(normalizeName(text));
  if (!device.ok())
    return device.status().withContext(
        concat("invalid device string '", text, "'"));
  return device;
}

std::string DeviceString::str() const {
  return index ? concat(type, ':', *index) : type;
}

Result<std::string> sluice::parseDeviceType(std::string_view text) {
  Result<std::string> type = parseType(normalizeName(text));
  if (!type.ok())
    return type.status().withContext(
        concat("invalid device type '", text, "'"));
  return type;
}
