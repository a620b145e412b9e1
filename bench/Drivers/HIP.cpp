//===- HIP.cpp - The launch benchmarks on HIP -----------------------------===//

#include "Launches.h"

#define __HIP_DISABLE_CPP_FUNCTIONS__ // NOLINT(readability-identifier-naming)
#include <dlfcn.h>
#include <filesystem>
#include <fstream>
#include <hip/hip_runtime_api.h>

using namespace sluice;
using namespace sluice::runtime;

/// Add.cl, which is a file because it is compiled for one processor.
static std::string readCodeObject() {
  std::filesystem::path path =
      std::filesystem::canonical("/proc/self/exe").parent_path() /
      "../lib/sluice-bench-hip.hsaco";
  std::ifstream file(path);
  if (!file)
    require(Status(StatusCode::Unavailable, "cannot read " + path.string()));
  return {std::istreambuf_iterator(file), {}};
}

/// Looks in the library that Sluice has loaded. Null if that lacks it.
static void *findSymbol(const char *name) {
  for (const char *suffix : {".7", ".6", ".5", ""})
    if (void *library = dlopen((std::string("libamdhip64.so") + suffix).c_str(),
                               RTLD_NOW | RTLD_NOLOAD))
      return dlsym(library, name);
  return nullptr;
}
#define FIND(name) reinterpret_cast<decltype(&(name))>(findSymbol(#name))

namespace {
class HIP {
public:
  using Stream = hipStream_t;
  static constexpr const char *kDevice = "hip:0";
  static constexpr auto kLaunch = sluice_hip_launch;
  static constexpr auto kRecord = sluice_hip_event_record;
  static constexpr auto kWait = sluice_hip_stream_wait_event;

  HIP() {
    require(FIND(hipSetDevice)(0));
    require(FIND(hipModuleLoadData)(&module, code.data()));
    require(FIND(hipModuleGetFunction)(&function, module, "add"));
    for (hipEvent_t &event : events)
      require(FIND(hipEventCreateWithFlags)(&event, hipEventDisableTiming));
  }
  ~HIP() {
    if (executable)
      require(FIND(hipGraphExecDestroy)(executable));
    for (hipEvent_t event : events)
      require(FIND(hipEventDestroy)(event));
    require(FIND(hipModuleUnload)(module));
  }

  void launch(Stream stream, unsigned blocks, void *parameters, size_t bytes) {
    void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, parameters,
                     HIP_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                     HIP_LAUNCH_PARAM_END};
    require(launchKernel(function, blocks, 1, 1, kThreads, 1, 1, 0, stream,
                         nullptr, extra));
  }
  void record(Stream stream) {
    newest = newest + 1 == events.size() ? 0 : newest + 1;
    require(recordEvent(events[newest], stream));
  }
  void wait(Stream stream) { require(waitEvent(stream, events[newest], 0)); }

  bool hasGraphs() const { return replay && FIND(hipStreamBeginCapture); }
  void beginCapture(Stream stream) {
    require(
        FIND(hipStreamBeginCapture)(stream, hipStreamCaptureModeThreadLocal));
  }
  void endCapture(Stream stream) {
    hipGraph_t graph = nullptr;
    require(FIND(hipStreamEndCapture)(stream, &graph));
    require(FIND(hipGraphInstantiate)(&executable, graph, nullptr, nullptr, 0));
    require(FIND(hipGraphDestroy)(graph));
  }
  void launchGraph(Stream stream) { require(replay(executable, stream)); }

  const std::string code = readCodeObject();

private:
  decltype(&hipModuleLaunchKernel) launchKernel = FIND(hipModuleLaunchKernel);
  decltype(&hipEventRecord) recordEvent = FIND(hipEventRecord);
  decltype(&hipStreamWaitEvent) waitEvent = FIND(hipStreamWaitEvent);
  decltype(&hipGraphLaunch) replay = FIND(hipGraphLaunch);
  hipModule_t module = nullptr;
  hipFunction_t function = nullptr;
  /// A pending event may not be recorded again, so a batch uses each once.
  std::array<hipEvent_t, kBatch> events = {};
  size_t newest = 0;
  hipGraphExec_t executable = nullptr;
};
} // namespace

[[maybe_unused]] static const bool kRegistered =
    registerLaunchBenchmarks<HIP>();
