//===- SpinLock.h - A lock for a few instructions -------------------------===//

#ifndef SLUICE_LIB_RUNTIME_ADT_SPINLOCK_H
#define SLUICE_LIB_RUNTIME_ADT_SPINLOCK_H

#include <atomic>
#include <cstddef>
#include <thread>

namespace sluice::runtime {

inline constexpr size_t kCacheLineSize = 64;

/// Tells the core that this thread is busy-waiting.
inline void relaxCore() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

/// For sections so short that sleeping on a mutex would cost far more than they
/// do. A waiter soon yields, in case the holder has lost its core.
class SpinLock {
public:
  void lock() {
    constexpr int kSpinsBeforeYield = 128;
    int spins = 0;
    while (held.exchange(true, std::memory_order_acquire)) [[unlikely]] {
      while (held.load(std::memory_order_relaxed)) {
        if (++spins % kSpinsBeforeYield != 0)
          relaxCore();
        else
          std::this_thread::yield();
      }
    }
  }
  void unlock() { held.store(false, std::memory_order_release); }

private:
  std::atomic<bool> held = false;
};

} // namespace sluice::runtime

#endif // SLUICE_LIB_RUNTIME_ADT_SPINLOCK_H
