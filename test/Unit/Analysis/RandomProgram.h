//===- RandomProgram.h - Small programs with streams ----------------------===//

#ifndef SLUICE_TEST_UNIT_ANALYSIS_RANDOMPROGRAM_H
#define SLUICE_TEST_UNIT_ANALYSIS_RANDOMPROGRAM_H

#include <string>

namespace sluice::testing {

/// The text of a function on four streams, three events and four 4x4 buffers.
/// Its arguments besides memrefs are two conditions and a trip count, which it
/// uses only `withControlFlow`.
std::string makeRandomProgram(unsigned seed, bool withControlFlow);

} // namespace sluice::testing

#endif // SLUICE_TEST_UNIT_ANALYSIS_RANDOMPROGRAM_H
