//===- Stack.h - Room on a thread's stack ---------------------------------===//

#ifndef SLUICE_SUPPORT_STACK_H
#define SLUICE_SUPPORT_STACK_H

#include "sluice/Support/Status.h"

#include <functional>
#include <optional>
#include <pthread.h>

namespace sluice {

struct StackRoom {
  /// The bytes below the caller's frame.
  size_t left;
  size_t total;
};

/// Nothing if the caller is not on its thread's own stack, as in a fiber.
std::optional<StackRoom> getStackRoom();

/// Starts a thread that takes none of the application's signals. The caller
/// joins or detaches it. `name` must be a string literal.
Result<pthread_t> startThread(const char *name, size_t stackBytes,
                              std::function<void()> body);

/// Calls `body` with `bytes` of stack: here if this thread has them, and
/// otherwise on a new thread, which it waits for. Either way it runs in the C
/// locale, since LLVM and MLIR use isalpha, tolower and snprintf.
Status runWithStack(size_t bytes, const std::function<void()> &body);

} // namespace sluice

#endif // SLUICE_SUPPORT_STACK_H
