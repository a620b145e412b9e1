//===- EntryPoints.h - The functions that compiled code calls -------------===//

#ifndef SLUICE_RUNTIME_ENTRYPOINTS_H
#define SLUICE_RUNTIME_ENTRYPOINTS_H

#include "sluice/Runtime/ABI.h"
#include "sluice/Runtime/Export.h"

#include <span>

/// Expands `F(family, ...)` for each family of entry points. `plugin` serves
/// the device type of whichever call it is given, and the others only their
/// own.
#define SLUICE_EACH_FAMILY(F, ...)                                             \
  F(cpu, __VA_ARGS__)                                                          \
  F(vulkan, __VA_ARGS__)                                                       \
  F(cuda, __VA_ARGS__)                                                         \
  F(hip, __VA_ARGS__)                                                          \
  F(mtia, __VA_ARGS__)                                                         \
  F(plugin, __VA_ARGS__)

extern "C" {
#define SLUICE_DECLARE(family, name, ...)                                      \
  SLUICE_RUNTIME_EXPORT int32_t sluice_##family##_##name(                      \
      SluiceCall *call, const char *location __VA_OPT__(, ) __VA_ARGS__);
#define SLUICE_ENTRY_POINT(...) SLUICE_EACH_FAMILY(SLUICE_DECLARE, __VA_ARGS__)
#include "sluice/Runtime/EntryPoints.def"
#undef SLUICE_DECLARE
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
