//===- framework.cpp - Sluice under a framework's tensors -----------------===//
//
// `framework libmodel.so` runs the model twice on a stream, in the framework's
// own memory and without waiting in between. It prints "1 16 81", and that all
// the memory has come back. It needs no exceptions.
//
//===----------------------------------------------------------------------===//

#include <sluice-cpp/Sluice.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

using namespace sluice::api;

/// The framework's allocator, which here only counts.
static std::atomic<int> liveBlocks = 0;

static void *allocate(size_t bytes, size_t alignment) {
  void *address = std::aligned_alloc(alignment, bytes);
  liveBlocks += address != nullptr;
  return address;
}

static void deallocate(void *address) {
  --liveBlocks;
  std::free(address);
}

namespace {
/// The framework's tensor.
struct Tensor {
  std::shared_ptr<float> data;
  int64_t length;
};
} // namespace

static Status shareAllocator(Device device) {
  SluiceAllocator allocator = {};
  allocator.size = sizeof(allocator);
  allocator.allocate = [](void *, size_t bytes, size_t alignment,
                          SluiceStream *) {
    return allocate(bytes, alignment);
  };
  allocator.deallocate = [](void *, void *address, size_t) {
    deallocate(address);
  };
  return check(sluice_memory_set_allocator(device.getHandle(), &allocator));
}

/// Enqueues the model on the current stream. Neither tensor is copied.
static Result<Tensor> apply(const Executable &model, Device device,
                            const Tensor &x) {
  Result<Array> argument =
      Array::borrow(device, x.data.get(), SLUICE_F32, {x.length}, {}, x.data);
  if (!argument.ok())
    return argument.status();
  Result<std::vector<Array>> results = model.invoke({*argument});
  if (!results.ok())
    return results.status();
  auto y = std::make_shared<Array>(results->front());
  return Tensor{{y, static_cast<float *>(y->getData())}, y->getShape()[0]};
}

static Status run(const char *path) {
  Result<Device> cpu = Device::get("cpu");
  if (!cpu.ok())
    return cpu.status();
  Result<Executable> model = Executable::load(path, *cpu);
  if (!model.ok())
    return model.status();
  // On a GPU this would be the framework's own, through Stream::getExternal.
  Result<Stream> stream = Stream::getPooled(*cpu, SLUICE_PRIORITY_HIGH);
  if (!stream.ok())
    return stream.status();
  if (Status status = shareAllocator(*cpu); !status.ok())
    return status;

  Tensor tensor{{static_cast<float *>(allocate(64, 64)), deallocate}, 3};
  float *values = tensor.data.get();
  for (int i = 0; i < tensor.length; ++i)
    values[i] = float(i + 1);

  StreamGuard guard(*stream);
  for (int step = 0; step < 2; ++step) {
    Result<Tensor> next = apply(*model, *cpu, tensor);
    if (!next.ok())
      return next.status();
    // Sluice keeps the old tensor for as long as a kernel needs it.
    tensor = *next;
  }
  Status status = stream->synchronize();
  values = tensor.data.get();
  if (status.ok())
    std::printf("%g %g %g\n", values[0], values[1], values[2]);
  return status;
}

int main(int argc, char **argv) {
  Status status = run(argc > 1 ? argv[1] : "libmodel.so");
  if (!status.ok()) {
    std::fprintf(stderr, "%s\n", status.message().c_str());
    return 1;
  }
  std::printf("%d blocks are left\n", liveBlocks.load());
  return 0;
}
