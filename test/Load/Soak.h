//===- Soak.h - Rounds of work that must not make a process grow ----------===//
//
// Without settings a soak is tiny. utils/soak.sh makes the variables named
// SLUICE_INTERNAL_SOAK_* of its options.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_TEST_LOAD_SOAK_H
#define SLUICE_TEST_LOAD_SOAK_H

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>

namespace sluice::soak {

/// The number in SLUICE_INTERNAL_SOAK_<name>, if that is set.
int64_t getSetting(const std::string &name, int64_t otherwise);

inline constexpr int kRounds = 20;

/// Calls `round` kRounds times, and prints what the process holds after each.
/// The test fails if that still grows after the first half. The process aborts
/// if `progress`, which counts `units`, stands still for minutes.
void run(const std::function<void(int)> &round,
         const std::atomic<int64_t> &progress, const char *units);

} // namespace sluice::soak

#endif // SLUICE_TEST_LOAD_SOAK_H
