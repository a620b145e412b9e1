//===- EntryPoints.h - The functions that compiled code calls -------------===//

#ifndef SLUICE_RUNTIME_ENTRYPOINTS_H
#define SLUICE_RUNTIME_ENTRYPOINTS_H

#include "sluice/Runtime/ABI.h"
#include "sluice/Runtime/Export.h"

#include <span>

extern "C" {
#define SLUICE_ENTRY_POINT(name, ...)                                          \
  SLUICE_RUNTIME_EXPORT int32_t sluice_cpu_##name(                             \
      SluiceCall *call, const char *location __VA_OPT__(, ) __VA_ARGS__);
#include "sluice/Runtime/EntryPoints.def"
}

namespace sluice::runtime {

struct EntryPoint {
  /// The symbol, such as "sluice_cpu_launch".
  const char *name;
  void *address;
};

/// The entry points of every backend, for a JIT to define as symbols.
SLUICE_RUNTIME_EXPORT std::span<const EntryPoint> getEntryPoints();

} // namespace sluice::runtime

#endif // SLUICE_RUNTIME_ENTRYPOINTS_H
