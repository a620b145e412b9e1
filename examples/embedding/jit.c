//===- jit.c - Compiles and calls a program from C ------------------------===//
//
// `jit [DEVICE]` prints "1 4 9".
//
//===----------------------------------------------------------------------===//

#include <sluice-c/Sluice.h>

#include <stdio.h>
#include <string.h>

static const char source[] =
    "func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {\n"
    "  %y = arith.mulf %x, %x : tensor<?xf32>\n"
    "  return %y : tensor<?xf32>\n"
    "}\n";

int main(int argc, char **argv) {
  float in[] = {1, 2, 3}, out[3];
  const int64_t shape[] = {3};
  SluiceDevice *device;
  SluiceExecutable *square = NULL;
  SluiceArray x, y = {0}, hostY;
  bool failed =
      sluice_get_device(argc > 1 ? argv[1] : "cpu", &device) ||
      sluice_compile(source, strlen(source), device, NULL, &square) ||
      sluice_array_wrap(in, SLUICE_F32, 1, shape, &x) ||
      sluice_invoke(square, NULL, SLUICE_INVOKE_ADAPT, &x, 1, &y, 1) ||
      sluice_array_wrap(out, SLUICE_F32, 1, shape, &hostY) ||
      sluice_array_copy(&y, &hostY);
  if (failed)
    fprintf(stderr, "%s\n", sluice_last_error());
  else
    printf("%g %g %g\n", out[0], out[1], out[2]);
  sluice_array_free(&y);
  sluice_executable_free(square);
  return failed;
}
