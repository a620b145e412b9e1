//===- FatalErrors.cpp - Exit status 1 instead of a signal ----------------===//

#include "FatalErrors.h"

#include "llvm/Support/ErrorHandling.h"

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <tuple>
#include <unistd.h>

static const char *toolName;
static std::atomic<const char *> currentActivity = "starting";

/// Safe in a signal handler.
[[noreturn]] static void exitWithError(const char *cause) {
  // Every worker may fault at once. The first speaks, and ends the others.
  static std::atomic_flag isExiting;
  while (isExiting.test_and_set())
    pause();
  for (const char *text :
       {toolName, ": error: while ", currentActivity.load(), ": ", cause, "\n"})
    std::ignore = write(STDERR_FILENO, text, std::strlen(text));
  _exit(1);
}

static void handleSignal(int signal) {
  switch (signal) {
  case SIGSEGV:
  case SIGBUS:
    exitWithError("invalid memory access or stack overflow");
  case SIGFPE:
    exitWithError("integer division by zero or overflow");
  case SIGABRT:
    exitWithError("aborted");
  default:
    exitWithError("a trap or an illegal instruction was reached");
  }
}

void sluice::setActivity(const char *activity) { currentActivity = activity; }

void sluice::installFatalErrorHandlers(const char *tool) {
  toolName = tool;
  auto handleLLVMError = [](void *, const char *reason, bool) {
    exitWithError(reason);
  };
  llvm::install_fatal_error_handler(handleLLVMError);
  llvm::install_bad_alloc_error_handler(handleLLVMError);
  llvm::install_out_of_memory_new_handler();

  // After a stack overflow, the handler needs a stack of its own.
  static std::array<char, 1 << 16> memory;
  stack_t stack = {};
  stack.ss_sp = memory.data();
  stack.ss_size = memory.size();
  sigaltstack(&stack, nullptr);

  struct sigaction action = {};
  action.sa_handler = handleSignal;
  action.sa_flags = SA_ONSTACK;
  for (int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGABRT, SIGILL, SIGTRAP})
    sigaction(signal, &action, nullptr);
  for (int signal : {SIGPIPE, SIGXFSZ})
    std::signal(signal, SIG_IGN);
}
