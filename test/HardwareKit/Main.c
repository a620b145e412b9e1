//===- Main.c - Checks and times the kit's stored programs ----------------===//
//
// Usage: sluice-kit-programs DEVICE DATA [TIMED_RUNS]
//
//===----------------------------------------------------------------------===//

#include "Case.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

typedef enum Outcome { Passed, Failed, Skipped } Outcome;

static SluiceDevice *device;
static FILE *data;

#define TRY(call)                                                              \
  do {                                                                         \
    int32_t code = (call);                                                     \
    if (code != SLUICE_OK)                                                     \
      return code;                                                             \
  } while (false)

static size_t getElementSize(const SluiceArray *array) {
  static const size_t sizes[] = {1, 1, 2, 4, 8, 8, 2, 2, 4, 8};
  return sizes[array->type];
}

static size_t countElements(const SluiceArray *array) {
  size_t count = 1;
  for (int i = 0; i < array->rank; ++i)
    count *= (size_t)array->shape[i];
  return count;
}

static uint64_t getBits(const SluiceArray *array, size_t i) {
  uint64_t bits = 0;
  size_t size = getElementSize(array);
  memcpy(&bits, (const char *)array->data + i * size, size);
  return bits;
}

/// Decodes any IEEE format from the widths of its fields.
static double getReal(const SluiceArray *array, size_t i) {
  static const int fractionWidths[] = {10, 7, 23, 52};
  int width = 8 * (int)getElementSize(array);
  int fractionWidth = fractionWidths[array->type - SLUICE_F16];
  int top = (1 << (width - 1 - fractionWidth)) - 1;
  uint64_t bits = getBits(array, i), one = UINT64_C(1) << fractionWidth;
  int exponent = (int)(bits >> fractionWidth) & top;
  uint64_t fraction = bits & (one - 1);
  double size = ldexp((double)(exponent ? fraction | one : fraction),
                      (exponent ? exponent : 1) - top / 2 - fractionWidth);
  if (exponent == top)
    size = fraction ? NAN : INFINITY;
  return bits >> (width - 1) ? -size : size;
}

static bool agrees(const SluiceArray *actual, const SluiceArray *expected,
                   size_t i, double tolerance) {
  if (actual->type < SLUICE_F16)
    return getBits(actual, i) == getBits(expected, i);
  double x = getReal(actual, i), y = getReal(expected, i);
  return x == y || (isnan(x) && isnan(y)) ||
         (isfinite(y) && fabs(x - y) <= tolerance * (1 + fabs(y)));
}

static int32_t allocateLike(SluiceDevice *where, const Array *stored,
                            SluiceArray *array) {
  return sluice_array_allocate(where, stored->type, stored->rank, stored->shape,
                               array);
}

static int32_t readArray(const Case *test, int position, SluiceArray *array) {
  const Array *stored = &test->arrays[position];
  TRY(allocateLike(NULL, stored, array));
  size_t count = countElements(array);
  if (test->isTimed) {
    for (size_t i = 0; i < count; ++i)
      ((float *)array->data)[i] = (float)(i * 7919 % 4001) / 1000 - 2;
  } else if (fseek(data, (long)stored->offset, SEEK_SET) != 0 ||
             fread(array->data, getElementSize(array), count, data) != count) {
    fprintf(stderr, "the kit's data file is cut short\n");
    exit(1);
  }
  return SLUICE_OK;
}

/// What one case holds. The host's arrays are numbered like Case::arrays.
typedef struct Arrays {
  SluiceArray host[kMaxArrays], inputs[kMaxArrays], results[kMaxArrays],
      actual[kMaxArrays];
} Arrays;

static void freeAll(SluiceArray *arrays) {
  for (int i = 0; i < kMaxArrays; ++i)
    sluice_array_free(&arrays[i]);
}

/// A wrong result can keep a program's loop from ending, and a driver can hang.
enum { kMaxSeconds = 60 };
static const char *volatile running;

static void giveUp(int number) {
  const char *parts[] = {"FAILED ", running,
                         ": it did not end, so the rest did not run\n"};
  for (int i = 0; i < 3; ++i)
    if (write(STDOUT_FILENO, parts[i], strlen(parts[i])) < 0)
      break;
  _exit(1);
}

static int32_t callAndWait(const Case *test, Arrays *arrays) {
  freeAll(arrays->results);
  TRY(test->call(device, arrays->inputs, arrays->results));
  return sluice_synchronize(device);
}

static int32_t execute(const Case *test, Arrays *arrays) {
  for (int i = 0; i < test->inputCount; ++i) {
    TRY(readArray(test, i, &arrays->host[i]));
    TRY(allocateLike(device, &test->arrays[i], &arrays->inputs[i]));
    TRY(sluice_array_copy(&arrays->host[i], &arrays->inputs[i]));
  }
  TRY(callAndWait(test, arrays));
  for (int i = 0, at = test->inputCount; i < test->resultCount; ++i, ++at) {
    TRY(readArray(test, at, &arrays->host[at]));
    TRY(allocateLike(NULL, &test->arrays[at], &arrays->actual[i]));
    TRY(sluice_array_copy(&arrays->results[i], &arrays->actual[i]));
  }
  return SLUICE_OK;
}

static int compareTimes(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

static double getMicroseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 1e6 * (double)now.tv_sec + 1e-3 * (double)now.tv_nsec;
}

enum { kMaxRuns = 1000 };

static int32_t printTime(const Case *test, Arrays *arrays, int runs) {
  double times[kMaxRuns];
  for (int i = 0; i < runs; ++i) {
    alarm(kMaxSeconds);
    double start = getMicroseconds();
    TRY(callAndWait(test, arrays));
    times[i] = getMicroseconds() - start;
  }
  qsort(times, (size_t)runs, sizeof(double), compareTimes);
  printf("%-12s %12.1f us\n", test->name, times[runs / 2]);
  return SLUICE_OK;
}

static Outcome judge(const Case *test, Arrays *arrays, int runs) {
  running = test->name;
  alarm(kMaxSeconds);
  int32_t code = execute(test, arrays);
  if (code == SLUICE_OK && test->isTimed)
    code = printTime(test, arrays, runs);
  if (code != SLUICE_OK) {
    bool skips = code == SLUICE_UNSUPPORTED;
    printf("%s %s: %s\n", skips ? "skipped" : "FAILED", test->name,
           sluice_last_error());
    return skips ? Skipped : Failed;
  }
  for (int r = 0; r < test->resultCount; ++r) {
    const SluiceArray *actual = &arrays->actual[r];
    const SluiceArray *expected = &arrays->host[test->inputCount + r];
    for (size_t i = 0, count = countElements(actual); i < count; ++i) {
      if (agrees(actual, expected, i, test->tolerance))
        continue;
      printf("FAILED %s: element %zu of result %d has the bits %#llx, and "
             "NumPy's has %#llx\n",
             test->name, i, r, (unsigned long long)getBits(actual, i),
             (unsigned long long)getBits(expected, i));
      return Failed;
    }
  }
  return Passed;
}

int main(int argc, char **argv) {
  long runs = argc == 4 ? strtol(argv[3], NULL, 10) : 0;
  if (argc < 3 || runs < 0 || runs > kMaxRuns) {
    fprintf(stderr, "usage: %s DEVICE DATA [TIMED_RUNS]\n", argv[0]);
    return 1;
  }
  if (sluice_get_device(argv[1], &device) != SLUICE_OK) {
    fprintf(stderr, "%s\n", sluice_last_error());
    return 1;
  }
  data = fopen(argv[2], "rb");
  if (!data) {
    perror(argv[2]);
    return 1;
  }

  setvbuf(stdout, NULL, _IOLBF, 0);
  signal(SIGALRM, giveUp);
  int counts[Skipped + 1] = {0};
  for (const Case *test = kCases; test != kCases + kCaseCount; ++test) {
    if (test->isTimed != (runs > 0))
      continue;
    Arrays arrays = {0};
    ++counts[judge(test, &arrays, (int)runs)];
    freeAll(arrays.host);
    freeAll(arrays.inputs);
    freeAll(arrays.results);
    freeAll(arrays.actual);
  }
  printf("%d %s, %d failed, %d skipped\n", counts[Passed],
         runs ? "timed" : "agree with NumPy", counts[Failed], counts[Skipped]);
  return counts[Passed] > 0 && counts[Failed] == 0 ? 0 : 1;
}
