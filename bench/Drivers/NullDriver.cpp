//===- NullDriver.cpp - A CUDA driver that does nothing -------------------===//
//
// It keeps the current context and hands out handles, so that all the time of a
// call through it is its caller's.
//
//===----------------------------------------------------------------------===//

#include <cstdint>
#include <cstdlib>
#include <map>
#include <string_view>

[[gnu::tls_model("initial-exec")]] static thread_local void *current = nullptr;

static int succeed() { return 0; }

template <int Value>
static int answer(int *out) {
  *out = Value;
  return 0;
}

static int allocate(void **out, size_t) {
  *out = std::aligned_alloc(256, 256);
  return 0;
}

static int getCurrent(void **out) {
  *out = current;
  return 0;
}

static int setCurrent(void *context) {
  current = context;
  return 0;
}

static int retainContext(void **out) {
  *out = &current;
  return 0;
}

static int mapHost(void **out, void *host) {
  *out = host;
  return 0;
}

extern "C" int cuGetProcAddress(const char *name, void **address, int,
                                uint64_t) {
  auto erase = [](auto *function) {
    return reinterpret_cast<void *>(function);
  };
  static const std::map<std::string_view, void *> kFunctions = {
      {"cuDeviceGetCount", erase(answer<1>)},
      {"cuDeviceGetAttribute", erase(answer<1024>)},
      {"cuFuncGetAttribute", erase(answer<1024>)},
      {"cuDevicePrimaryCtxRetain", erase(retainContext)},
      {"cuCtxGetCurrent", erase(getCurrent)},
      {"cuCtxSetCurrent", erase(setCurrent)},
      {"cuMemAlloc", erase(allocate)},
      {"cuMemHostAlloc", erase(allocate)},
      {"cuMemHostGetDevicePointer", erase(mapHost)},
      {"cuStreamCreateWithPriority", erase(allocate)}};
  auto found = kFunctions.find(name);
  *address = found == kFunctions.end() ? erase(succeed) : found->second;
  return 0;
}
