//===- Context.h - An open CUDA or HIP device -----------------------------===//

#ifndef SLUICE_LIB_RUNTIME_BACKENDS_DRIVER_CONTEXT_H
#define SLUICE_LIB_RUNTIME_BACKENDS_DRIVER_CONTEXT_H

#include "Backends/Driver/Driver.h"

#include <atomic>
#include <mutex>
#include <unordered_map>
#include <vector>

namespace sluice::runtime::driver {

struct Context;

/// A driver and its open devices.
struct Platform {
  Driver *driver = nullptr;
  const SluiceRuntime *runtime = nullptr;
  /// By index; null until the device is opened.
  std::vector<std::atomic<Context *>> contexts;
  /// See CompletionLog.
  std::mutex settleMutex;
};

/// Lives as long as the process, and is safe to use from any thread.
struct Context {
  static Result<Context *> open(Platform &platform, int32_t index);

  /// Makes one driver call with this context current.
  template <typename Call, typename... Arguments>
  Code call(Call Driver::*function, Arguments... arguments);
  /// As call(), for a `release` that gives something back to the driver. Nobody
  /// can come back to it, so it is made even if the context has to be asked for
  /// twice. It is never made twice, since one that failed may have taken
  /// effect.
  template <typename Release>
  Code release(Release release);

  /// Keeps a failure that has no caller to go to, for takeDeferredFailures().
  void defer(Code code);
  Status takeDeferredFailures();

  Platform &platform;
  Driver &driver;
  const int device;
  void *const native;

  int32_t mostUrgentPriority = 0;
  std::array<int, 3> maxGrid{}, maxBlock{};

  struct Module {
    void *native;
    size_t kernels;
  };
  std::mutex moduleMutex{};
  /// By the address of their code, which several kernels may share.
  std::unordered_map<const void *, Module> modules{};

  std::mutex peerMutex{};
  /// The devices that this one has tried to get direct access to.
  std::vector<const Context *> peers{};

  std::mutex deferredMutex{};
  Status deferredFailures{};
};

/// Makes a context current on this thread, and then puts back what was. If it
/// is current already, that takes one driver call.
class ContextScope {
public:
  explicit ContextScope(Context &context) : context(context) {
    Driver &driver = context.driver;
    code = driver.getCurrentContext(&previous);
    if (code.ok() && previous != context.native) {
      code = driver.setCurrentContext(context.native);
      switched = code.ok();
    }
  }
  ContextScope(const ContextScope &) = delete;
  ContextScope &operator=(const ContextScope &) = delete;
  ~ContextScope() {
    if (!switched)
      return;
    // The application counts on its own context being current.
    if (Code back = context.driver.setCurrentContext(previous); !back.ok())
        [[unlikely]] {
      context.defer(back);
      context.defer(context.driver.setCurrentContext(previous));
    }
  }

  /// Unless this is success, the context is not current.
  Code getCode() const { return code; }
  Status getStatus() const { return context.driver.check(code); }

private:
  Context &context;
  void *previous = nullptr;
  Code code;
  bool switched = false;
};

template <typename Call, typename... Arguments>
Code Context::call(Call Driver::*function, Arguments... arguments) {
  ContextScope scope(*this);
  if (!scope.getCode().ok()) [[unlikely]]
    return scope.getCode();
  return (driver.*function)(arguments...);
}

template <typename Release>
Code Context::release(Release release) {
  ContextScope first(*this);
  if (first.getCode().ok()) [[likely]]
    return release();
  if (ContextScope second(*this); second.getCode().ok())
    defer(release());
  return first.getCode();
}

} // namespace sluice::runtime::driver

#endif // SLUICE_LIB_RUNTIME_BACKENDS_DRIVER_CONTEXT_H
