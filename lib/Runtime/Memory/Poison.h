//===- Poison.h - What AddressSanitizer cannot see ------------------------===//
//
// Memory that the runtime reuses without freeing it looks valid to the
// sanitizer unless it is told. In other builds these do nothing.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_LIB_RUNTIME_MEMORY_POISON_H
#define SLUICE_LIB_RUNTIME_MEMORY_POISON_H

#include <cstddef>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace sluice::runtime {

#ifdef __SANITIZE_ADDRESS__
inline constexpr bool kPoisonsMemory = true;
inline void poison(const void *address, size_t bytes) {
  __asan_poison_memory_region(address, bytes);
}
inline void unpoison(const void *address, size_t bytes) {
  __asan_unpoison_memory_region(address, bytes);
}
#else
inline constexpr bool kPoisonsMemory = false;
inline void poison(const void *, size_t) {}
inline void unpoison(const void *, size_t) {}
#endif

} // namespace sluice::runtime

#endif // SLUICE_LIB_RUNTIME_MEMORY_POISON_H
