//===- HostSteps.cpp - Host code in a stream's order ----------------------===//

#include "Backends/Driver/HostSteps.h"
#include "Backends/CPU/Threading.h"

using namespace sluice;
using namespace sluice::runtime::driver;

Status HostSteps::add(Step step) {
  {
    std::lock_guard lock(mutex);
    waiting.push_back(std::move(step));
  }
  Code code = context.driver.addCallback(stream, *this);
  if (code == kSuccess)
    return {};
  std::lock_guard lock(mutex);
  // abandon() has run the step, and the next wait reports why.
  if (waiting.empty())
    return {};
  waiting.pop_back();
  return context.driver.check(code);
}

Status HostSteps::addShort(SluiceTicket ticket, Body body) {
  return add({ticket, log.getTail(), std::move(body), std::nullopt});
}

Status HostSteps::addBlocking(SluiceTicket ticket, Body body) {
  Driver &driver = context.driver;
  if (!hasThread) {
    SLUICE_TRY(
        cpu::startThread("sluice-callback", [this] { runBlockingSteps(); }));
    hasThread = true;
    gate = driver.createGate(context.device);
  }
  SLUICE_TRY(add({ticket, log.getTail(), std::move(body), ++lastGateValue}));
  if (gate.host && driver.waitAtGate(stream, gate, lastGateValue) == kSuccess)
    return {};
  // Without a gate the driver's thread has to wait, as it does before any step.
  // If even this is refused, the context has failed and nothing later runs.
  (void)addShort(ticket, [] {});
  return {};
}

std::optional<HostSteps::Step> HostSteps::begin() {
  std::unique_lock lock(mutex);
  changed.wait(lock, [&] { return !running; });
  if (waiting.empty())
    return std::nullopt;
  Step step = std::move(waiting.front());
  waiting.pop_front();
  running = true;
  lock.unlock();
  CompletionLog::settle(step.mark);
  return step;
}

void HostSteps::end() {
  std::lock_guard lock(mutex);
  running = false;
  changed.notify_all();
}

void HostSteps::fail(const Step &step) {
  static constexpr SluiceFault kFault = {
      .format = "the device failed before this work could run", .values = {}};
  context.platform.runtime->reportFault(step.ticket, &kFault);
}

void HostSteps::arrive(bool deviceFailed) {
  std::optional<Step> step = begin();
  if (!step)
    return;
  if (deviceFailed)
    fail(*step);
  if (!step->gateValue) {
    step->body();
    return end();
  }
  std::lock_guard lock(mutex);
  handedOver = std::move(step);
  changed.notify_all();
}

void HostSteps::runBlockingSteps() {
  while (true) {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return handedOver.has_value(); });
    Step step = *std::exchange(handedOver, std::nullopt);
    lock.unlock();
    step.body();
    if (gate.host)
      std::atomic_ref(*gate.host).store(*step.gateValue);
    end();
  }
}

void HostSteps::abandon() {
  while (std::optional<Step> step = begin()) {
    fail(*step);
    step->body();
    end();
  }
}
