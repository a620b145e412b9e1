//===- Ticker.h - Looking in on streams that nobody waits for -------------===//

#ifndef SLUICE_LIB_RUNTIME_BACKENDS_VULKAN_TICKER_H
#define SLUICE_LIB_RUNTIME_BACKENDS_VULKAN_TICKER_H

#include "sluice/Support/Status.h"

#include <condition_variable>
#include <mutex>
#include <vector>

namespace sluice::runtime::vulkan {

class VulkanStream;

/// A thread that calls tick() on each busy stream every millisecond. Waking a
/// thread costs more than recording a launch, so it goes on for a while after
/// they are all idle. It lives as long as the process, and is safe to use from
/// any thread.
class Ticker {
public:
  /// Does nothing once it has succeeded.
  Status start();
  /// Ticks `stream` until it answers that it is idle.
  void watch(VulkanStream &stream);

private:
  [[noreturn]] void run();

  /// Never held while taking a stream's lock.
  std::mutex mutex;
  std::condition_variable woken;
  std::vector<VulkanStream *> arrivals;
  bool started = false;
};

} // namespace sluice::runtime::vulkan

#endif // SLUICE_LIB_RUNTIME_BACKENDS_VULKAN_TICKER_H
