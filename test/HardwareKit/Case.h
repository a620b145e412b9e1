//===- Case.h - A stored program, its inputs and its answers --------------===//

#ifndef SLUICE_TEST_HARDWAREKIT_CASE_H
#define SLUICE_TEST_HARDWAREKIT_CASE_H

#include "sluice-c/Runtime.h"

/// Row-major elements in the kit's data file.
typedef struct Array {
  int32_t type;
  int32_t rank;
  int64_t shape[SLUICE_MAX_RANK];
  /// In bytes.
  size_t offset;
} Array;

enum { kMaxArrays = 8 };

typedef struct Case {
  const char *name;
  int32_t (*call)(SluiceDevice *device, const SluiceArray *inputs,
                  SluiceArray *results);
  /// Relative and absolute. Integers are compared exactly.
  double tolerance;
  /// A case that is timed has inputs with no data, and its results go unread.
  bool isTimed;
  int inputCount;
  int resultCount;
  /// The inputs, and then NumPy's results.
  Array arrays[kMaxArrays];
} Case;

/// pack.py writes these.
extern const Case kCases[];
extern const size_t kCaseCount;

#endif // SLUICE_TEST_HARDWAREKIT_CASE_H
