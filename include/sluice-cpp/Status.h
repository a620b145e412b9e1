//===- Status.h - Failures as values, or as exceptions --------------------===//

#ifndef SLUICE_CPP_STATUS_H
#define SLUICE_CPP_STATUS_H

#include "sluice-c/Runtime.h"

#include <cassert>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

namespace sluice::api {

/// What `orThrow` throws. Nothing else here throws but std::bad_alloc.
class Error : public std::runtime_error {
public:
  Error(SluiceStatusCode code, const std::string &message)
      : std::runtime_error(message), statusCode(code) {}

  SluiceStatusCode code() const { return statusCode; }

private:
  SluiceStatusCode statusCode;
};

/// Success, or a failure with its message.
class [[nodiscard]] Status {
public:
  Status() = default;
  Status(SluiceStatusCode code, std::string message)
      : statusCode(code), text(std::move(message)) {}

  bool ok() const { return statusCode == SLUICE_OK; }
  SluiceStatusCode code() const { return statusCode; }
  const std::string &message() const { return text; }

#ifdef __cpp_exceptions
  void orThrow() const {
    if (!ok())
      throw Error(statusCode, text);
  }
#endif

private:
  SluiceStatusCode statusCode = SLUICE_OK;
  std::string text;
};

/// The outcome of the C function that has just returned `code`.
inline Status check(int32_t code) {
  if (code == SLUICE_OK)
    return {};
  return {static_cast<SluiceStatusCode>(code), sluice_last_error()};
}

/// A value, or the failure that kept it from being made.
template <typename T>
class [[nodiscard]] Result {
public:
  Result(T made) : value(std::move(made)) {}
  Result(Status cause) : failure(std::move(cause)) {
    assert(!failure.ok() && "a successful result needs a value");
  }

  bool ok() const { return value.has_value(); }
  const Status &status() const { return failure; }

  /// These need a result that is ok().
  T &operator*() & { return *value; }
  const T &operator*() const & { return *value; }
  T operator*() && { return std::move(*value); }
  T *operator->() { return &*value; }
  const T *operator->() const { return &*value; }

#ifdef __cpp_exceptions
  T orThrow() && {
    failure.orThrow();
    return std::move(*value);
  }
#endif

private:
  std::optional<T> value;
  Status failure;
};

namespace detail {
/// Calls a C function whose last parameter receives a `Raw`, and makes a `T` of
/// that.
template <typename T, typename Raw = T, typename Function,
          typename... Arguments>
Result<T> receive(Function function, Arguments... arguments) {
  Raw raw = {};
  if (int32_t code = function(arguments..., &raw))
    return check(code);
  return T(raw);
}

/// As receive(), for a structure that starts with its size.
template <typename T, typename Function, typename... Arguments>
Result<T> receiveSized(Function function, Arguments... arguments) {
  T value = {};
  value.size = sizeof(value);
  if (int32_t code = function(arguments..., &value))
    return check(code);
  return value;
}

/// For a std::unique_ptr.
template <auto Free>
struct Deleter {
  template <typename Handle>
  void operator()(Handle *handle) const {
    Free(handle);
  }
};
} // namespace detail

} // namespace sluice::api

#endif // SLUICE_CPP_STATUS_H
