//===- CUDA.cpp - The launch benchmarks on CUDA ---------------------------===//

#include "Launches.h"

#include <cuda.h>
#include <cudaTypedefs.h>
#include <dlfcn.h>

using namespace sluice;
using namespace sluice::runtime;

static constexpr char kPTX[] = R"(
.version 7.0
.target sm_52
.address_size 64
.visible .entry add(.param .u64 data, .param .u64 value) {
  .reg .u32 %r<6>;
  .reg .u64 %rd<4>;
  mov.u32 %r0, %ctaid.x;
  mov.u32 %r1, %ntid.x;
  mov.u32 %r2, %tid.x;
  mad.lo.u32 %r3, %r0, %r1, %r2;
  ld.param.u64 %rd0, [data];
  ld.param.u64 %rd1, [value];
  cvta.to.global.u64 %rd2, %rd0;
  mad.wide.u32 %rd3, %r3, 4, %rd2;
  cvt.u32.u64 %r4, %rd1;
  ld.global.u32 %r5, [%rd3];
  add.u32 %r5, %r5, %r4;
  st.global.u32 [%rd3], %r5;
  ret;
}
)";

/// Null if the driver lacks it.
static void *findSymbol(const char *name, int version) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
  void *address = nullptr;
  reinterpret_cast<PFN_cuGetProcAddress_v11030>(
      dlsym(library, "cuGetProcAddress"))(name, &address, version,
                                          CU_GET_PROC_ADDRESS_LEGACY_STREAM);
  return address;
}
#define FIND(name, version)                                                    \
  reinterpret_cast<PFN_##name##_v##version>(findSymbol(#name, version))

namespace {
class CUDA {
public:
  using Stream = CUstream;
  static constexpr const char *kDevice = "cuda:0";
  static constexpr auto kLaunch = sluice_cuda_launch;
  static constexpr auto kRecord = sluice_cuda_event_record;
  static constexpr auto kWait = sluice_cuda_stream_wait_event;

  CUDA() {
    require(FIND(cuDevicePrimaryCtxRetain, 7000)(&context, 0));
    require(setCurrent(context));
    require(FIND(cuModuleLoadDataEx, 2010)(&module, kPTX, 0, nullptr, nullptr));
    require(FIND(cuModuleGetFunction, 2000)(&function, module, "add"));
    require(FIND(cuEventCreate, 2000)(&event, CU_EVENT_DISABLE_TIMING));
  }
  ~CUDA() {
    require(setCurrent(context));
    if (auto *destroy = FIND(cuGraphExecDestroy, 10000); destroy && executable)
      require(destroy(executable));
    require(FIND(cuEventDestroy, 4000)(event));
    require(FIND(cuModuleUnload, 2000)(module));
  }

  void leaveContext() { require(setCurrent(nullptr)); }
  void launch(Stream stream, unsigned blocks, void *parameters, size_t bytes) {
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, parameters,
                     CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};
    require(launchKernel(function, blocks, 1, 1, kThreads, 1, 1, 0, stream,
                         nullptr, extra));
  }
  void record(Stream stream) { require(recordEvent(event, stream)); }
  void wait(Stream stream) { require(waitEvent(stream, event, 0)); }

  bool hasGraphs() const { return instantiate != nullptr; }
  void beginCapture(Stream stream) {
    require(FIND(cuStreamBeginCapture,
                 10010)(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
  }
  void endCapture(Stream stream) {
    CUgraph graph = nullptr;
    require(FIND(cuStreamEndCapture, 10000)(stream, &graph));
    require(instantiate(&executable, graph, 0));
    if (auto *destroy = FIND(cuGraphDestroy, 10000))
      require(destroy(graph));
  }
  void launchGraph(Stream stream) { require(replay(executable, stream)); }

  const std::string_view code{kPTX, sizeof(kPTX)};

private:
  PFN_cuCtxSetCurrent_v4000 setCurrent = FIND(cuCtxSetCurrent, 4000);
  PFN_cuLaunchKernel_v4000 launchKernel = FIND(cuLaunchKernel, 4000);
  PFN_cuEventRecord_v2000 recordEvent = FIND(cuEventRecord, 2000);
  PFN_cuStreamWaitEvent_v3020 waitEvent = FIND(cuStreamWaitEvent, 3020);
  PFN_cuGraphInstantiateWithFlags_v11040 instantiate =
      FIND(cuGraphInstantiateWithFlags, 11040);
  PFN_cuGraphLaunch_v10000 replay = FIND(cuGraphLaunch, 10000);
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  CUevent event = nullptr;
  CUgraphExec executable = nullptr;
};
} // namespace

[[maybe_unused]] static const bool kRegistered =
    registerLaunchBenchmarks<CUDA>();
