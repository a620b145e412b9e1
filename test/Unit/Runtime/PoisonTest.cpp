//===- PoisonTest.cpp - What AddressSanitizer is told ---------------------===//
//
// Built only under AddressSanitizer.
//
//===----------------------------------------------------------------------===//

#include "Runtime/Harness/Fixtures.h"

#include <sanitizer/asan_interface.h>

using namespace sluice;
using namespace sluice::runtime;

using Poison = RuntimeTest;

/// How many of the `bytes` at `address` may be used, up to the first that not.
static size_t countUsable(const void *address, size_t bytes) {
  auto *begin = static_cast<char *>(const_cast<void *>(address));
  auto *end = static_cast<char *>(__asan_region_is_poisoned(begin, bytes));
  return end ? end - begin : bytes;
}

TEST_F(Poison, CoversABlockPastItsSizeAndOnceItIsFreed) {
  for (Allocator allocator : {Allocator::getHost(), Allocator::get(device)}) {
    for (size_t capacity : {256, 1 << 20}) {
      for (size_t size : {capacity - 101, capacity - 1}) {
        Buffer buffer = take(allocator.allocate(size));
        void *address = buffer.data();
        EXPECT_EQ(countUsable(address, capacity), size);
        buffer = {};
        EXPECT_EQ(countUsable(address, capacity), 0U);
      }
    }
  }
}

TEST_F(Poison, SparesABlockThatWorkStillUses) {
  Stream stream = makeStream();
  Buffer buffer = allocate(200, stream);
  void *address = buffer.data();
  hold(stream, {&address, 1});
  buffer = {};
  EXPECT_EQ(countUsable(address, 200), 200U);
  buffer = allocate(8, stream);
  ASSERT_EQ(buffer.data(), address);
  EXPECT_EQ(countUsable(address, 200), 200U);
}

TEST_F(Poison, CoversTheArgumentsOfAKernelThatHasRun) {
  static const void *copy;
  static size_t usable;
  SluiceKernel kernel =
      makeKernel([](const void *arguments, int64_t, SluiceFault *) {
        copy = arguments;
        usable = countUsable(copy, 64);
        return 0;
      });
  Stream stream = makeStream();
  ASSERT_OK(stream.launch(program, makeLaunch(kernel, int64_t{0})));
  ASSERT_OK(stream.synchronize());
  EXPECT_EQ(usable, sizeof(int64_t));
  EXPECT_EQ(countUsable(copy, 64), 0U);
}
