//===- Helpers.cpp - What compiled code calls besides entry points --------===//

#include "sluice/Runtime/StoredProgram.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <pthread.h>

/// Where the calling thread's stack runs low, or 0 if that is not known.
static uintptr_t findStackLimit() {
  // Enough to report the failure, and to run a kernel's tile inline.
  constexpr size_t kReserve = 1 << 20;
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0)
    return 0;
  void *lowest = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return uintptr_t(lowest) + std::min(kReserve, size / 4);
}

bool sluice_has_stack_room() {
  static thread_local const uintptr_t limit = findStackLimit();
  return uintptr_t(__builtin_frame_address(0)) > limit;
}

float sluice_truncate_f32_to_bf16(float value) {
  auto bits = std::bit_cast<uint32_t>(value);
  uint32_t roundedToEven = bits + 0x7FFF + (bits >> 16 & 1);
  uint32_t quieted = bits | 0x400000;
  return std::bit_cast<float>((std::isnan(value) ? quieted : roundedToEven) >>
                              16);
}
