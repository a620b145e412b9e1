//===- Testing.h - Matchers for Status and Result -------------------------===//

#ifndef SLUICE_TEST_UNIT_TESTING_H
#define SLUICE_TEST_UNIT_TESTING_H

#include "sluice/Support/Status.h"

#include <gmock/gmock.h>

#include <stdexcept>

namespace sluice {

// NOLINTBEGIN(readability-identifier-naming): GoogleTest's names.
inline void PrintTo(const Status &status, std::ostream *os) {
  if (status.ok())
    *os << "success";
  else
    *os << "code " << static_cast<int>(status.code()) << ": "
        << status.message();
}

template <typename T>
void PrintTo(const Result<T> &result, std::ostream *os) {
  PrintTo(result.status(), os);
}

inline Status getStatus(const Status &status) { return status; }
template <typename T>
Status getStatus(const Result<T> &result) {
  return result.status();
}

MATCHER(Succeeds, "") { return getStatus(arg).ok(); }

/// Matches a failure whose message contains `text`.
MATCHER_P(FailsWith, text, "") {
  Status status = getStatus(arg);
  return !status.ok() && status.message().find(text) != std::string_view::npos;
}
// NOLINTEND(readability-identifier-naming)

/// The value of `result`. A failure ends the test.
template <typename T>
T take(Result<T> result) {
  if (!result.ok())
    throw std::runtime_error(std::string(result.status().message()));
  return std::move(*result);
}

} // namespace sluice

#define EXPECT_OK(expression) EXPECT_THAT(expression, ::sluice::Succeeds())
#define ASSERT_OK(expression) ASSERT_THAT(expression, ::sluice::Succeeds())

#endif // SLUICE_TEST_UNIT_TESTING_H
