//===- MatchStatistics.h - Pass statistics as MLIR's library has them -----===//
//
// NDEBUG chooses the class of a statistic, but the library constructs it. With
// assertions here and none there, it would be used without being initialized.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_MATCHSTATISTICS_H
#define SLUICE_MATCHSTATISTICS_H

// Nothing else may be compiled under the borrowed NDEBUG.
#include "llvm/Support/Compiler.h"

#include <atomic>
#include <memory>
#include <vector>

#pragma push_macro("NDEBUG")
#undef NDEBUG
#define NDEBUG
#include "llvm/ADT/Statistic.h"
#pragma pop_macro("NDEBUG")

#endif // SLUICE_MATCHSTATISTICS_H
