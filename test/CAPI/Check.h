//===- Check.h - Assertions for tests in C --------------------------------===//

#ifndef SLUICE_TEST_CAPI_CHECK_H
#define SLUICE_TEST_CAPI_CHECK_H

#include "sluice-c/Runtime.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) require((condition), __FILE__, __LINE__)
#define SUCCEEDS(call) REQUIRE((call) == SLUICE_OK)
#define FAILS(call, code, text)                                                \
  REQUIRE((call) == (code) && strstr(sluice_last_error(), (text)))
#define REFUSES(call, text) FAILS(call, SLUICE_INVALID_ARGUMENT, text)

static inline void require(bool holds, const char *file, int line) {
  if (holds)
    return;
  fprintf(stderr, "%s:%d failed; the last error is: %s\n", file, line,
          sluice_last_error());
  _Exit(1);
}

#endif // SLUICE_TEST_CAPI_CHECK_H
