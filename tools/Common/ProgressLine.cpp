//===- ProgressLine.cpp - What a long compile is doing --------------------===//

#include "ProgressLine.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/raw_ostream.h"

using namespace sluice;
using llvm::StringRef;
using std::chrono::milliseconds;

static constexpr milliseconds kPeriod(100);
static constexpr const char *kEraseLine = "\r\x1b[K";

static milliseconds getDelay() {
  unsigned delay = 500;
  StringRef(std::getenv("SLUICE_INTERNAL_PROGRESS_DELAY_MS"))
      .getAsInteger(10, delay);
  return milliseconds(delay);
}

ProgressLine::ProgressLine(CompileOptions &options)
    : firstDraw(start + getDelay()) {
  if (!llvm::errs().is_displayed() || StringRef(std::getenv("TERM")) == "dumb")
    return;
  options.onProgress = [this](std::string_view next) {
    std::lock_guard lock(mutex);
    stage = next;
    draw();
    if (!ticker.joinable())
      ticker = std::thread(&ProgressLine::tick, this);
  };
  if (options.onDiagnostic)
    options.onDiagnostic =
        [this, print = std::move(options.onDiagnostic)](std::string_view text) {
          std::lock_guard lock(mutex);
          erase();
          print(text);
        };
}

ProgressLine::~ProgressLine() {
  {
    std::lock_guard lock(mutex);
    isFinished = true;
    erase();
  }
  finished.notify_one();
  if (ticker.joinable())
    ticker.join();
}

void ProgressLine::tick() {
  std::unique_lock lock(mutex);
  while (!finished.wait_for(lock, kPeriod, [&] { return isFinished; }))
    draw();
}

void ProgressLine::draw() {
  Clock::time_point now = Clock::now();
  if (now < firstDraw)
    return;
  std::chrono::duration<double> elapsed = now - start;
  llvm::errs() << llvm::format("%scompiling: %s (%.1f s)", kEraseLine,
                               stage.c_str(), elapsed.count());
  isDrawn = true;
}

void ProgressLine::erase() {
  if (std::exchange(isDrawn, false))
    llvm::errs() << kEraseLine;
}
