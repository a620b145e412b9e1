// What upstream's own passes make of a linalg program runs unchanged.
// FUSER: on
// DEFINE: %{run} = sluice-run - %{on-device} 2>&1 | FileCheck %s --implicit-check-not=warning

// RUN: mlir-opt %s --convert-linalg-to-parallel-loops \
// RUN:     --scf-parallel-loop-tiling=parallel-loop-tile-sizes=2,2 --gpu-map-parallel-loops \
// RUN:     --convert-parallel-loops-to-gpu --gpu-kernel-outlining --gpu-async-region \
// RUN:   | %{run}

// RUN: mlir-opt %s --pass-pipeline='builtin.module(func.func(convert-linalg-to-affine-loops, \
// RUN:     convert-affine-for-to-gpu))' \
// RUN:   | %{run}

// RUN: mlir-opt %s --convert-linalg-to-parallel-loops --gpu-map-parallel-loops \
// RUN:     --convert-parallel-loops-to-gpu --gpu-decompose-memrefs --gpu-kernel-outlining \
// RUN:     --lower-affine --convert-scf-to-cf \
// RUN:   | %{run}

// RUN: mlir-opt %s --convert-linalg-to-parallel-loops \
// RUN:     --async-parallel-for='num-workers=2 min-task-size=1' \
// RUN:   | %{run}

memref.global "private" constant @a : memref<3x2xf32> = dense<[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]>
memref.global "private" constant @b : memref<2x3xf32> = dense<[[1.0, 0.0, -1.0], [10.0, 1.0, 0.5]]>
func.func private @printMemrefF32(memref<*xf32>)

// CHECK:      [21, 2, 0]
// CHECK-NEXT: [43, 4, -1]
// CHECK-NEXT: [65, 6, -2]
func.func @main() {
  %a = memref.get_global @a : memref<3x2xf32>
  %b = memref.get_global @b : memref<2x3xf32>
  %c = memref.alloc() : memref<3x3xf32>
  %zero = arith.constant 0.0 : f32
  linalg.fill ins(%zero : f32) outs(%c : memref<3x3xf32>)
  linalg.matmul ins(%a, %b : memref<3x2xf32>, memref<2x3xf32>) outs(%c : memref<3x3xf32>)
  %any = memref.cast %c : memref<3x3xf32> to memref<*xf32>
  call @printMemrefF32(%any) : (memref<*xf32>) -> ()
  return
}
