//===- Sandbox.h - One trial in a process of its own ----------------------===//

#ifndef SLUICE_TEST_MUTATION_SANDBOX_H
#define SLUICE_TEST_MUTATION_SANDBOX_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

#include <string>

namespace sluice::mutation {

enum class Stage : uint8_t { Mutating, Verifying, Compiling, Running };

/// Text that fits in shared memory.
template <size_t Capacity>
class FixedString {
public:
  void assign(llvm::StringRef text) {
    size = std::min(text.size(), Capacity);
    std::copy_n(text.begin(), size, bytes);
  }
  llvm::StringRef get() const { return {bytes, size}; }

private:
  size_t size = 0;
  char bytes[Capacity];
};

/// What a trial has done so far. It outlives a crash.
struct Report {
  Stage stage = Stage::Mutating;
  bool isRefused = false;
  FixedString<1 << 12> message;
  FixedString<1 << 22> source;
};

struct Outcome {
  enum Ending : uint8_t { Returned, Died, OutOfTime, OutOfMemory, Blocked };

  Ending ending = Returned;
  /// What went to standard error, such as a crash's stack.
  std::string log;
  /// Valid until the next trial.
  const Report *report;
};

/// Runs `trial` in a child, which gets `seconds` of CPU time and 2 GiB. The
/// caller must have no other threads.
Outcome runInChild(llvm::function_ref<void(Report &)> trial, unsigned seconds);

} // namespace sluice::mutation

#endif // SLUICE_TEST_MUTATION_SANDBOX_H
