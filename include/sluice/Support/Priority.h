//===- Priority.h - Stream priority rules ---------------------------------===//
//
// 0 is the default priority and lower is more urgent. The compiler and the
// runtime both clamp with the rules here, so they cannot disagree.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_SUPPORT_PRIORITY_H
#define SLUICE_SUPPORT_PRIORITY_H

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string_view>

namespace sluice {

constexpr int32_t kDefaultPriority = 0;
/// No device exposes more than four levels.
constexpr int32_t kMostUrgentPriority = -3;
constexpr int32_t kMaxPriorityLevels = 1 - kMostUrgentPriority;
/// `high`, which clamps to the most urgent level of any device.
constexpr int32_t kHighPriority = std::numeric_limits<int32_t>::min();

/// The priorities from kDefaultPriority down to `mostUrgent`.
struct PriorityRange {
  int32_t mostUrgent = kDefaultPriority;

  constexpr int32_t clamp(int64_t priority) const {
    return static_cast<int32_t>(
        std::clamp<int64_t>(priority, mostUrgent, kDefaultPriority));
  }
  constexpr int32_t levels() const { return 1 - mostUrgent; }
};

/// The widest range that any device of `deviceType` can have. One device's
/// range is this, narrowed to what its driver reports.
PriorityRange getWidestPriorityRange(std::string_view deviceType);

} // namespace sluice

#endif // SLUICE_SUPPORT_PRIORITY_H
