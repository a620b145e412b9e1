//===- Suppressions.h - What the sanitizers must not report ---------------===//

#ifndef SLUICE_TEST_UNIT_RUNTIME_HARNESS_SUPPRESSIONS_H
#define SLUICE_TEST_UNIT_RUNTIME_HARNESS_SUPPRESSIONS_H

namespace sluice::runtime {

/// For a process that may lose its device, or exit amid work. Sluice then calls
/// the driver no more, and so destroys nothing. Its own heap is still checked.
void ignoreLeaksOfVulkanDriver();

} // namespace sluice::runtime

#endif // SLUICE_TEST_UNIT_RUNTIME_HARNESS_SUPPRESSIONS_H
