//===- Kernel.h - How kernels are described and launched ------------------===//
//
// Compiled code fills these structures, and the runtime hands them to a
// backend unchanged.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_C_KERNEL_H
#define SLUICE_C_KERNEL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SLUICE_FAULT_MAX_VALUES 4

/// Why compiled code stopped. `format` lives as long as the code does and
/// starts with the source location. In it, `{0}` to `{3}` stand for `values`.
typedef struct SluiceFault {
  const char *format;
  int64_t values[SLUICE_FAULT_MAX_VALUES];
} SluiceFault;

/// A kernel compiled for the host. One call runs one tile: a block of the
/// launch's grid, numbered with x varying fastest. Tiles may run in any order
/// and at the same time, and each may use up to 512 KiB of stack. Returns 0, or
/// fills `fault` and returns 1.
typedef int32_t (*SluiceHostKernel)(const void *arguments, int64_t tile,
                                    SluiceFault *fault);

typedef enum SluiceKernelFormat {
  /// `code` is a SluiceHostKernel.
  SLUICE_KERNEL_FORMAT_HOST = 1,
} SluiceKernelFormat;

/// A kernel, as a constant of the compiled program.
typedef struct SluiceKernel {
  /// A SluiceKernelFormat.
  int32_t format;
  /// The kernel's number in its program, counted from 0.
  int32_t index;
  const char *name;
  const void *code;
  /// In bytes; 0 for host code.
  size_t codeSize;
} SluiceKernel;

/// One launch of a kernel. It and everything it points to, except `kernel`, is
/// valid only until the launch call returns.
typedef struct SluiceLaunch {
  const SluiceKernel *kernel;
  /// Blocks along x, y and z. A launch with no blocks does nothing.
  int64_t grid[3];
  /// Threads of a block along x, y and z.
  int64_t block[3];
  /// An estimate of the scalar operations that the whole launch performs, or
  /// -1 if there is none.
  int64_t work;
  /// The kernel's arguments, packed. They need at most 8-byte alignment.
  const void *arguments;
  size_t argumentsSize;
  /// Where each allocation that the kernel touches starts. Memory that Sluice
  /// did not allocate may be listed too.
  void *const *allocations;
  size_t allocationCount;
} SluiceLaunch;

#ifdef __cplusplus
}
#endif

#endif // SLUICE_C_KERNEL_H
