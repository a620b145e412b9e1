// Without bf16 instructions, LLVM rounds an atomic's sum by calling a helper
// that libgcc 12 lacks. Above 256, bf16 holds only even numbers, so the first
// two sums are ties.

// REQUIRES: x86_64
// DEFINE: %{run} = sluice-run %s --target=cpu:x86-64 --input=bf16=1
// RUN: %{run} --input=bf16=256 > %t
// RUN: %{run} --input=bf16=258 >> %t
// RUN: %{run} --input=bf16=nan >> %t
// RUN: FileCheck %s --match-full-lines < %t

// CHECK:      bf16=256
// CHECK-NEXT: bf16=260
// CHECK-NEXT: bf16=nan
func.func @main(%x: bf16, %sum: memref<bf16>) {
  %old = memref.atomic_rmw addf %x, %sum[] : (bf16, memref<bf16>) -> bf16
  return
}
