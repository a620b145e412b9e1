//===- DriverStream.cpp - A CUDA or HIP stream ----------------------------===//

#include "Backends/Driver/DriverStream.h"

#include <cstring>

using namespace sluice;
using namespace sluice::runtime::driver;

Status DriverStream::finishWait(Code code, CompletionLog::Mark mark) {
  // The caller is about to free what the steps use.
  if (!code.ok() && context.driver.isFatal(code)) [[unlikely]]
    steps.abandon();
  else
    SLUICE_TRY(context.driver.check(code));
  CompletionLog::settle(mark);
  return context.driver.check(code);
}

void DriverStream::settleInOrder(SluiceTicket ticket) {
  // If the driver refuses, the next wait settles the log.
  if (ContextScope scope(context); scope.getCode().ok())
    (void)steps.addShort(ticket, [] {});
}

Status DriverStream::addCallback(SluiceTicket ticket,
                                 const SluiceCallback &callback) {
  if (callback.brief &&
      callback.payloadSize <= sizeof(CompletionLog::Payload)) {
    log.addCallback(ticket, callback);
    limitBacklog(ticket);
    return {};
  }

  std::vector<uint64_t> payload((callback.payloadSize + 7) / 8);
  if (!payload.empty())
    std::memcpy(payload.data(), callback.payload, callback.payloadSize);
  ContextScope scope(context);
  SLUICE_TRY(scope.getStatus());
  return steps.addBlocking(
      ticket,
      [ticket, run = callback.run, data = callback.context,
       payload = std::move(payload)] { run(ticket, data, payload.data()); });
}
