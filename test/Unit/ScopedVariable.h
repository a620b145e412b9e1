//===- ScopedVariable.h - An environment variable, set for a while --------===//

#ifndef SLUICE_TEST_UNIT_SCOPEDVARIABLE_H
#define SLUICE_TEST_UNIT_SCOPEDVARIABLE_H

#include <cstdlib>
#include <optional>
#include <string>

namespace sluice {

class ScopedVariable {
public:
  /// A null `value` unsets the variable.
  ScopedVariable(const char *name, const char *value) : name(name) {
    if (const char *old = std::getenv(name))
      previous = old;
    set(value);
  }
  ScopedVariable(const ScopedVariable &) = delete;
  ScopedVariable &operator=(const ScopedVariable &) = delete;
  ~ScopedVariable() { set(previous ? previous->c_str() : nullptr); }

  void set(const char *value) const {
    if (value)
      setenv(name, value, /*replace=*/1);
    else
      unsetenv(name);
  }

private:
  const char *name;
  std::optional<std::string> previous;
};

} // namespace sluice

#endif // SLUICE_TEST_UNIT_SCOPEDVARIABLE_H
