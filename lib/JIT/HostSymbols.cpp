//===- HostSymbols.cpp - What compiled code may link against --------------===//

#include "HostSymbols.h"

#include "sluice/Runtime/EntryPoints.h"

#include "llvm/ADT/StringSwitch.h"

#include <array>
#include <bit>
#include <cmath>
#include <dlfcn.h>
#include <pthread.h>

using namespace sluice;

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

static bool hasStackRoom() {
  static thread_local const uintptr_t limit = findStackLimit();
  return uintptr_t(__builtin_frame_address(0)) > limit;
}

/// libgcc lacks this before version 13. A bf16 is returned in the low bits of
/// the register that would hold a float.
static float truncateFloatToBF16(float value) {
  auto bits = std::bit_cast<uint32_t>(value);
  uint32_t roundedToEven = bits + 0x7FFF + (bits >> 16 & 1);
  uint32_t quieted = bits | 0x400000;
  return std::bit_cast<float>((std::isnan(value) ? quieted : roundedToEven) >>
                              16);
}

static void *findInSystemLibraries(const std::string &name) {
  static const std::array<void *, 4> libraries = {
      dlopen("libm.so.6", RTLD_LAZY), dlopen("libc.so.6", RTLD_LAZY),
      dlopen("libgcc_s.so.1", RTLD_LAZY), dlopen("libmvec.so.1", RTLD_LAZY)};
  for (void *library : libraries)
    if (void *address = library ? dlsym(library, name.c_str()) : nullptr)
      return address;
  return nullptr;
}

void *sluice::findHostSymbol(llvm::StringRef name) {
  for (const runtime::EntryPoint &entryPoint : runtime::getEntryPoints())
    if (name == entryPoint.name)
      return entryPoint.address;
  if (void *address = findInSystemLibraries(name.str()))
    return address;
  return llvm::StringSwitch<void *>(name)
      .Case(kHasStackRoomName, reinterpret_cast<void *>(hasStackRoom))
      .Case("__truncsfbf2", reinterpret_cast<void *>(truncateFloatToBF16))
      .Default(nullptr);
}
