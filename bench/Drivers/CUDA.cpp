//===- CUDA.cpp - Sluice beside plain CUDA driver calls -------------------===//
//
// It runs on whichever libcuda.so.1 is found, and needs no LLVM. On the null
// driver, the difference within a pair of `enqueue` rows is what Sluice adds to
// a call. The `complete` rows include the wait, and mean something only on a
// GPU.
//
//===----------------------------------------------------------------------===//

#include "../Runtime/Common.h"
#include "sluice/Runtime/Call.h"
#include "sluice/Runtime/EntryPoints.h"

#include <cuda.h>
#include <cudaTypedefs.h>
#include <dlfcn.h>

using namespace sluice;
using namespace sluice::runtime;

/// Each thread adds `value` to its element.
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
static constexpr int64_t kThreads = 256, kMaxBlocks = 1 << 16;
/// Few enough to fit in the driver's queue.
static constexpr int64_t kBatch = 500;

static void require(CUresult result) {
  if (result != CUDA_SUCCESS)
    require(Status(StatusCode::DriverError,
                   "CUDA error " + std::to_string(result)));
}

static void *findSymbol(const char *name, int version) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
  void *address = nullptr;
  reinterpret_cast<PFN_cuGetProcAddress_v11030>(
      dlsym(library, "cuGetProcAddress"))(name, &address, version,
                                          CU_GET_PROC_ADDRESS_LEGACY_STREAM);
  require(address ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND);
  return address;
}
#define FIND(name, version)                                                    \
  reinterpret_cast<PFN_##name##_v##version>(findSymbol(#name, version))

namespace {
/// The same work, ready to be enqueued through Sluice or directly.
struct Work {
  explicit Work(int64_t blocks = 1) : blocks(blocks) {
    require(FIND(cuDevicePrimaryCtxRetain, 7000)(&context, 0));
    require(setCurrent(context));
    require(FIND(cuModuleLoadDataEx, 2010)(&module, kPTX, 0, nullptr, nullptr));
    require(FIND(cuModuleGetFunction, 2000)(&function, module, "add"));
    require(FIND(cuEventCreate, 2000)(&nativeEvent, CU_EVENT_DISABLE_TIMING));
    require(recordEvent(nativeEvent, getNative(other)));
    require(event.record(other.get()));
  }
  ~Work() {
    require(setCurrent(context));
    require(FIND(cuModuleUnload, 2000)(module));
  }

  static CUstream getNative(const DedicatedStream &stream) {
    return reinterpret_cast<CUstream>(stream.get().getId());
  }
  void launchDirectly() {
    std::array<void *, 2> parameters = {data, nullptr};
    size_t bytes = sizeof(parameters);
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, parameters.data(),
                     CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};
    require(launchKernel(function, blocks, 1, 1, kThreads, 1, 1, 0, native,
                         nullptr, extra));
  }

  const int64_t blocks;
  Device device = require(Device::get("cuda:0"));
  DedicatedStream own = require(DedicatedStream::create(device));
  DedicatedStream other = require(DedicatedStream::create(device));
  SluiceStream *stream = own.get().getHandle();
  Event event = require(Event::create());
  Buffer buffer =
      require(Allocator::get(device).allocate(4 * kThreads * blocks));
  void *data = buffer.data();

  SluiceBufferUse use{4, SLUICE_ACCESS_READ | SLUICE_ACCESS_WRITE};
  SluiceDeviceInterface interface{&use, 1, 1, nullptr, 0, 0, nullptr};
  SluiceKernel kernel{
      SLUICE_KERNEL_FORMAT_PTX, 0, "add", kPTX, sizeof(kPTX), &interface};
  struct {
    SluiceBufferArgument buffer;
    int64_t value;
  } arguments{{data, 0, kThreads * blocks}, 0};
  SluiceLaunch launch{&kernel,
                      {blocks, 1, 1},
                      {kThreads, 1, 1},
                      -1,
                      &arguments,
                      sizeof(arguments),
                      &data,
                      1};
  Program program;

  PFN_cuCtxSetCurrent_v4000 setCurrent = FIND(cuCtxSetCurrent, 4000);
  PFN_cuLaunchKernel_v4000 launchKernel = FIND(cuLaunchKernel, 4000);
  PFN_cuEventRecord_v2000 recordEvent = FIND(cuEventRecord, 2000);
  PFN_cuStreamWaitEvent_v3020 waitEvent = FIND(cuStreamWaitEvent, 3020);
  CUstream native = getNative(own);
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  CUevent nativeEvent = nullptr;
};

enum class Kind { Launch, Record, Wait };
/// `Switching` is Sluice on a thread that has no current context.
enum class Path { Driver, Sluice, Switching };
} // namespace

template <Kind What, Path How>
static void enqueueOne(Work &work, SluiceCall *call) {
  SluiceEvent *event = work.event.getHandle();
  if constexpr (How == Path::Driver && What == Kind::Launch)
    work.launchDirectly();
  else if constexpr (How == Path::Driver && What == Kind::Record)
    require(work.recordEvent(work.nativeEvent, work.native));
  else if constexpr (How == Path::Driver)
    require(work.waitEvent(work.native, work.nativeEvent, 0));
  else if constexpr (What == Kind::Launch)
    sluice_cuda_launch(call, nullptr, work.stream, &work.launch);
  else if constexpr (What == Kind::Record)
    sluice_cuda_event_record(call, nullptr, event, work.stream);
  else
    sluice_cuda_stream_wait_event(call, nullptr, work.stream, event);
}

template <Kind What, Path How>
static void runBatches(benchmark::State &state, Work &work, bool timesWait) {
  if (How == Path::Switching)
    require(work.setCurrent(nullptr));
  while (state.KeepRunningBatch(kBatch)) {
    Call call(work.program, work.device);
    Clock::time_point start = Clock::now();
    for (int64_t i = 0; i < kBatch; ++i)
      enqueueOne<What, How>(work, call.getHandle());
    Clock::time_point enqueued = Clock::now();
    require(call.finish());
    require(work.own.get().synchronize());
    state.SetIterationTime(
        toMicroseconds((timesWait ? Clock::now() : enqueued) - start) / 1e6);
  }
}

template <Kind What, Path How>
static void enqueue(benchmark::State &state) {
  Work work;
  runBatches<What, How>(state, work, /*timesWait=*/false);
}

template <Path How>
static void complete(benchmark::State &state) {
  Work work(state.range(0));
  runBatches<Kind::Launch, How>(state, work, /*timesWait=*/true);
}

/// The time of a launch within a replayed graph of the driver's own.
static void completeDriverGraph(benchmark::State &state) {
  Work work;
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  require(FIND(cuStreamBeginCapture,
               10010)(work.native, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
  for (int64_t i = 0; i < kBatch; ++i)
    work.launchDirectly();
  require(FIND(cuStreamEndCapture, 10000)(work.native, &graph));
  require(FIND(cuGraphInstantiateWithFlags, 11040)(&executable, graph, 0));
  auto *replay = FIND(cuGraphLaunch, 10000);
  while (state.KeepRunningBatch(kBatch)) {
    require(replay(executable, work.native));
    require(work.own.get().synchronize());
  }
}

using enum Kind;
using enum Path;
#define COMPARE(what)                                                          \
  BENCHMARK(enqueue<what, Driver>)->UseManualTime();                           \
  BENCHMARK(enqueue<what, Sluice>)->UseManualTime();                           \
  BENCHMARK(enqueue<what, Switching>)->UseManualTime()
COMPARE(Launch);
COMPARE(Record);
COMPARE(Wait);
BENCHMARK(complete<Driver>)->Arg(1)->Arg(kMaxBlocks)->UseManualTime();
BENCHMARK(complete<Sluice>)->Arg(1)->Arg(kMaxBlocks)->UseManualTime();
BENCHMARK(completeDriverGraph)->UseRealTime();
