//===- RandomWork.h - Random work with checked results --------------------===//
//
// A worker moves numbers between buffers on streams that all threads share,
// with the waits that this needs and no others, and keeps its own model of what
// each buffer holds. Buffers are freed while work on them is pending.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_TEST_UNIT_RUNTIME_CONFORMANCE_RANDOMWORK_H
#define SLUICE_TEST_UNIT_RUNTIME_CONFORMANCE_RANDOMWORK_H

#include "Runtime/Conformance/Suite.h"

namespace sluice::runtime {

class RandomWorkTest : public ConformanceTest {
protected:
  /// Has new threads make at least `operations` calls each, and waits for them
  /// and their work. Thread `i` draws from the seed `seed + i`.
  void runRandomWork(uint32_t seed, uint32_t threads, int64_t operations);

  /// The launches, copies, fills, host calls, records, waits, allocations and
  /// frees so far.
  std::atomic<int64_t> operationCount = 0;

private:
  class Worker;
  std::vector<Stream> shared;
};

} // namespace sluice::runtime

#endif // SLUICE_TEST_UNIT_RUNTIME_CONFORMANCE_RANDOMWORK_H
