//===- FaultTest.cpp - Vulkan runs out of memory at each call in turn -----===//
//
// DriverTest.cpp has the calls whose failure ends the device.
//
//===----------------------------------------------------------------------===//

#include "Runtime/Backends/Vulkan/VulkanTest.h"
#include "sluice/Support/Strings.h"

#include <map>
#include <set>

using namespace sluice;
using namespace sluice::runtime;

namespace {
class VulkanShortage : public VulkanProcessTest {
protected:
  /// Has every function that can fail without ending the device ask `judge`.
  void interceptAll();
  /// Adds 1 to a number in the first of some `blocks`, on a new stream.
  Status compute(int64_t blocks);

  /// Makes the calls of `function` from `first` to `last` fail, counted from 1.
  void arm(const std::string &function, int first, int last) {
    std::lock_guard lock(mutex);
    calls.clear();
    fault = {function, first, last};
  }
  /// Says whether a call has failed.
  bool disarm() {
    std::lock_guard lock(mutex);
    Fault armed = std::exchange(fault, {});
    return calls[armed.function] >= armed.first;
  }

  std::vector<std::string> functions;
  /// Objects that belong to a kernel, and buffers less allocations of memory.
  std::atomic<int> kernelObjects = 0, unbacked = 0;

private:
  bool judge(const std::string &function) {
    std::lock_guard lock(mutex);
    int call = ++calls[function];
    return function == fault.function && call >= fault.first &&
           call <= fault.last;
  }

  struct Fault {
    std::string function;
    int first = 0, last = 0;
  };
  std::mutex mutex;
  Fault fault;
  std::map<std::string, int> calls;
  /// Kept, so that each computation has to make its own.
  std::deque<Event> events;
};
} // namespace

#define FAIL_ON_DEMAND(name, onSuccess)                                        \
  functions.emplace_back(#name);                                               \
  INTERCEPT(name, [&](auto real, auto... arguments) {                          \
    if (judge(#name))                                                          \
      return VK_ERROR_OUT_OF_DEVICE_MEMORY;                                    \
    onSuccess;                                                                 \
    return real(arguments...);                                                 \
  })
#define COUNT_DESTRUCTION(name, update)                                        \
  INTERCEPT(name, [&](auto real, VkDevice on, auto object, auto allocator) {   \
    if (object)                                                                \
      (update);                                                                \
    real(on, object, allocator);                                               \
  })

void VulkanShortage::interceptAll() {
  FAIL_ON_DEMAND(vkCreateBuffer, ++unbacked);
  FAIL_ON_DEMAND(vkAllocateMemory, --unbacked);
  FAIL_ON_DEMAND(vkMapMemory, );
  FAIL_ON_DEMAND(vkBindBufferMemory, );
  FAIL_ON_DEMAND(vkCreateSemaphore, );
  FAIL_ON_DEMAND(vkCreateQueryPool, );
  FAIL_ON_DEMAND(vkCreateCommandPool, );
  FAIL_ON_DEMAND(vkAllocateCommandBuffers, );
  FAIL_ON_DEMAND(vkResetCommandPool, );
  FAIL_ON_DEMAND(vkBeginCommandBuffer, );
  FAIL_ON_DEMAND(vkCreateDescriptorPool, );
  FAIL_ON_DEMAND(vkAllocateDescriptorSets, );
  FAIL_ON_DEMAND(vkCreateDescriptorSetLayout, ++kernelObjects);
  FAIL_ON_DEMAND(vkCreatePipelineLayout, ++kernelObjects);
  FAIL_ON_DEMAND(vkCreateShaderModule, ++kernelObjects);
  FAIL_ON_DEMAND(vkCreateComputePipelines, ++kernelObjects);
  COUNT_DESTRUCTION(vkDestroyBuffer, --unbacked);
  COUNT_DESTRUCTION(vkFreeMemory, ++unbacked);
  COUNT_DESTRUCTION(vkDestroyDescriptorSetLayout, --kernelObjects);
  COUNT_DESTRUCTION(vkDestroyPipelineLayout, --kernelObjects);
  COUNT_DESTRUCTION(vkDestroyShaderModule, --kernelObjects);
  COUNT_DESTRUCTION(vkDestroyPipeline, --kernelObjects);
}

Status VulkanShortage::compute(int64_t blocks) {
  static auto *streams = new std::deque<DedicatedStream>;
  SLUICE_TRY_ASSIGN(DedicatedStream made, DedicatedStream::create(device));
  Stream stream = streams->emplace_back(std::move(made)).get();
  Program own;
  Ints values = {41};
  SLUICE_TRY_ASSIGN(Buffer buffer, Allocator::get(device).allocate(4));
  SLUICE_TRY(stream.copy({nullptr, values.data()}, buffer.at(), 4,
                         SLUICE_COPY_TO_DEVICE));
  SLUICE_TRY(stream.synchronize());

  struct {
    SluiceBufferArgument x, y;
    int64_t count, addend;
  } arguments{whole(buffer), whole(buffer), 1, 1};
  SluiceLaunch launch = makeLaunch(kAdd, arguments, blocks);
  launch.allocations = &arguments.x.base;
  launch.allocationCount = 1;
  SLUICE_TRY(stream.launch(own, launch));
  SLUICE_TRY(events.emplace_back(take(Event::create(SLUICE_EVENT_TIMING)))
                 .record(stream));
  SLUICE_TRY(copyOut(stream, buffer, values));
  SLUICE_TRY(stream.synchronize());
  EXPECT_EQ(values[0], 42);
  return {};
}

TEST_F(VulkanShortage, AtEachCallInTurn) {
  std::set<std::string> reported;
  auto failOne = [&](const std::string &function, int call, bool lasts) {
    SCOPED_TRACE(
        concat("call ", call, " of ", function, lasts ? " for good" : ""));
    arm(function, call, lasts ? INT_MAX : call);
    Status status = compute(1);
    bool hasFailed = disarm();
    // A call that only follows progress, or reuses an object, may be done
    // without.
    if (hasFailed && lasts && !status.ok()) {
      EXPECT_THAT(status, testing::AllOf(FailsWith(function),
                                         FailsWith(" while holding ")));
      reported.insert(function);
    } else {
      EXPECT_OK(status);
    }
    EXPECT_OK(device.synchronize());
    EXPECT_OK(Allocator::get(device).emptyCache());
    EXPECT_EQ(kernelObjects, 0);
    EXPECT_EQ(unbacked, 0);
    return hasFailed;
  };
  auto body = [&] {
    setMode("validate,staging,no-push-descriptors");
    interceptAll();
    open();
    // Host memory is mapped once, so its failure has to come first.
    EXPECT_TRUE(failOne("vkMapMemory", 1, /*lasts=*/true));
    std::erase(functions, "vkMapMemory");
    for (const std::string &function : functions) {
      int call = 1;
      for (; failOne(function, call, /*lasts=*/true); ++call)
        failOne(function, call, /*lasts=*/false);
      EXPECT_GT(call, 1) << function << " was never called";
      EXPECT_TRUE(reported.contains(function) ||
                  function == "vkResetCommandPool")
          << function;
    }

    // A grid this large takes two dispatches, and the first must not run twice.
    arm("vkAllocateDescriptorSets", 2, 2);
    Status status = compute(70'000);
    EXPECT_TRUE(!disarm() || !status.ok());
    TearDown();
  };
  runInNewProcess(body, 0, "");
}
