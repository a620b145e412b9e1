//===- Limits.h - The most that Sluice takes ------------------------------===//
//
// docs/limits.md gives the reason for each, and the error past it.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_SUPPORT_LIMITS_H
#define SLUICE_SUPPORT_LIMITS_H

#include <cstdint>

namespace sluice::limits {

/// A program's text or bytecode, and anything that is read from a pipe.
inline constexpr uint64_t kSourceBytes = uint64_t{4} << 30;
/// The characters of one number. LLVM converts floats in a buffer of fixed
/// size.
inline constexpr uint64_t kNumberLength = 4096;

/// Levels of regions, calls, types, attributes, locations and affine operators.
inline constexpr unsigned kNesting = 1024;
/// The parts of one type or attribute, counting a shared part at each use.
inline constexpr uint64_t kAttributeParts = 1 << 22;
/// The ops of a program, once its calls are inlined.
inline constexpr uint64_t kOps = 1 << 22;

inline constexpr int64_t kRank = 64;
/// A tensor or memref. Sizes of 0 count as 1, since strides must fit too.
inline constexpr int64_t kTensorElements = int64_t{1} << 48;
/// The points of one linalg op.
inline constexpr int64_t kPoints = int64_t{1} << 56;
inline constexpr int64_t kVectorElements = 1 << 14;
inline constexpr unsigned kIntegerBits = 4096;

/// All the constants and globals of a program that are not zero-filled. Code
/// reaches them by offsets of 32 bits.
inline constexpr int64_t kConstantBytes = (int64_t{2} << 30) - (16 << 20);
/// One global that is a splat, or has no initial value.
inline constexpr int64_t kSplatElements = int64_t{1} << 30;

/// The stack that compiled code takes without asking whether it is there: calls
/// this deep, with this much of `memref.alloca` in each function or kernel.
inline constexpr unsigned kUncheckedCalls = 8;
inline constexpr uint64_t kUncheckedFrameBytes = 4 << 10;
inline constexpr uint64_t kUncheckedKernelBytes = 272 << 10;

} // namespace sluice::limits

#endif // SLUICE_SUPPORT_LIMITS_H
