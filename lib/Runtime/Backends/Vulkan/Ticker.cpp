//===- Ticker.cpp - Looking in on streams that nobody waits for -----------===//

#include "Backends/Vulkan/Ticker.h"
#include "Backends/CPU/Threading.h"
#include "Backends/Vulkan/VulkanStream.h"

using namespace sluice;
using namespace sluice::runtime::vulkan;

Status Ticker::start() {
  std::lock_guard lock(mutex);
  if (!started)
    SLUICE_TRY(cpu::startThread("sluice-vk-tick", [this] { run(); }));
  started = true;
  return {};
}

void Ticker::watch(VulkanStream &stream) {
  std::lock_guard lock(mutex);
  arrivals.push_back(&stream);
  woken.notify_one();
}

void Ticker::run() {
  constexpr std::chrono::milliseconds kPeriod{1};
  constexpr int kPeriodsBeforeSleep = 50;
  std::vector<VulkanStream *> busy;
  for (int idlePeriods = 0;;) {
    std::this_thread::sleep_for(kPeriod);
    std::unique_lock lock(mutex);
    busy.insert(busy.end(), arrivals.begin(), arrivals.end());
    arrivals.clear();
    idlePeriods = busy.empty() ? idlePeriods + 1 : 0;
    if (idlePeriods >= kPeriodsBeforeSleep)
      woken.wait(lock, [&] { return !arrivals.empty(); });
    lock.unlock();
    std::erase_if(busy, [](VulkanStream *stream) { return !stream->tick(); });
  }
}
