//===- JSON.h - Text and times in a trace file ----------------------------===//

#ifndef SLUICE_LIB_RUNTIME_TRACE_JSON_H
#define SLUICE_LIB_RUNTIME_TRACE_JSON_H

#include <cstdint>
#include <string>
#include <string_view>

namespace sluice::runtime::trace {

/// A JSON string. Each byte that is not part of valid UTF-8 becomes U+FFFD.
std::string quote(std::string_view text);

/// A comma and a member whose value is a string, or nothing if `text` is empty.
std::string formatMember(std::string_view key, std::string_view text);

/// Exact, and the same in every locale. `nanoseconds` is not negative.
std::string formatMicroseconds(int64_t nanoseconds);

} // namespace sluice::runtime::trace

#endif // SLUICE_LIB_RUNTIME_TRACE_JSON_H
