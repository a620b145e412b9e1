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
  if (code.ok())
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
    SLUICE_TRY(driver.createGate(gate, context.device));
    SLUICE_TRY(
        cpu::startThread("sluice-callback", [this] { runBlockingSteps(); }));
    hasThread = true;
  }
  SLUICE_TRY(add({ticket, log.getTail(), std::move(body), ++lastGateValue}));
  if (!gate.device || !driver.waitAtGate(stream, gate, lastGateValue).ok())
    return {};
  std::lock_guard lock(mutex);
  if (!waiting.empty())
    waiting.back().isGated = true;
  else if (running)
    running->isGated = true;
  changed.notify_all();
  return {};
}

void HostSteps::withdraw(SluiceTicket ticket) {
  std::unique_lock lock(mutex);
  for (Step &step : waiting)
    if (step.ticket.number == ticket.number)
      step.body = [] {};
  changed.wait(lock,
               [&] { return !running || running->ticket != ticket.number; });
}

std::optional<HostSteps::Step> HostSteps::begin() {
  std::unique_lock lock(mutex);
  changed.wait(lock, [&] { return !running; });
  if (waiting.empty())
    return std::nullopt;
  Step step = std::move(waiting.front());
  waiting.pop_front();
  running = {step.ticket.number, step.isGated};
  lock.unlock();
  CompletionLog::settle(step.mark);
  return step;
}

void HostSteps::end() {
  std::lock_guard lock(mutex);
  running.reset();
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
  std::unique_lock lock(mutex);
  handedOver = std::move(step);
  changed.notify_all();
  changed.wait(lock, [&] { return !running || running->isGated; });
}

void HostSteps::runBlockingSteps() {
  while (true) {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return handedOver.has_value(); });
    Step step = *std::exchange(handedOver, std::nullopt);
    lock.unlock();
    step.body();
    if (gate.device)
      std::atomic_ref(*static_cast<uint32_t *>(gate.host))
          .store(*step.gateValue);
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
