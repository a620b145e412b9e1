// Kernels that use host memory.
// DEFINE: %{run} = sluice-run %s %{on-device} --entry

!all = memref<8xi32>
!part = memref<?xi32, strided<[?], offset: ?>>

func.func private @negate_then_add(%s: !sluice.stream, %a: !part, %b: !part) {
  sluice.dispatch %s {
    %c0 = arith.constant 0 : index
    %zero = arith.constant 0 : i32
    %x = memref.load %a[%c0] : !part
    %minus = arith.subi %zero, %x : i32
    memref.store %minus, %a[%c0] : !part
    linalg.add ins(%b, %b : !part, !part) outs(%b : !part)
  }
  return
}

// Only at run time is it known whether the two views share an element. The
// second has the start and the step that are given.
// DEFINE: %{views} = %{run} views --input=8xi32=1,2,3,4,5,6,7,8
// RUN: %{views} --input=index=1 --input=index=2 | FileCheck %s --check-prefix=SHARED
// SHARED: 8xi32=1,4,3,-8,5,6,7,8
// RUN: %{views} --input=index=7 --input=index=-2 | FileCheck %s --check-prefix=APART
// APART: 8xi32=1,2,3,-4,5,12,7,16
func.func @views(%m: !all, %start: index, %step: index) -> !all {
  %d = sluice.device.current
  %s = sluice.stream.create %d
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %a = memref.subview %m[%c3] [%c2] [%c1] : !all to !part
  %b = memref.reinterpret_cast %m to offset: [%start], sizes: [%c2], strides: [%step]
      : !all to !part
  call @negate_then_add(%s, %a, %b) : (!sluice.stream, !part, !part) -> ()
  sluice.stream.synchronize %s
  return %m : !all
}

// The same function, on two buffers.
// RUN: %{run} buffers --input=2xi32=1,2 --input=3xi32=3,4,5 | FileCheck %s --check-prefix=BUFFERS
// BUFFERS: 2xi32=-1,2
// BUFFERS-NEXT: 3xi32=6,8,10
func.func @buffers(%a: !part, %b: !part) -> (!part, !part) {
  %d = sluice.device.current
  %s = sluice.stream.create %d
  call @negate_then_add(%s, %a, %b) : (!sluice.stream, !part, !part) -> ()
  sluice.stream.synchronize %s
  return %a, %b : !part, !part
}

// What one op writes through a view, the next reads through the whole.
// RUN: %{run} chained --input=8xi32=1,2,3,4,5,6,7,8 | FileCheck %s --check-prefix=CHAINED
// CHAINED: 8xi32=1,2,3,4,5,0,7,0
// CHAINED-NEXT: i32=22
func.func @chained(%m: !all) -> (!all, memref<i32>) {
  %d = sluice.device.current
  %s = sluice.stream.create %d
  %zero = arith.constant 0 : i32
  %sum = memref.alloc() : memref<i32>
  %odd = memref.subview %m[5] [2] [2] : !all to memref<2xi32, strided<[2], offset: 5>>
  sluice.dispatch %s {
    linalg.fill ins(%zero : i32) outs(%odd : memref<2xi32, strided<[2], offset: 5>>)
    linalg.fill ins(%zero : i32) outs(%sum : memref<i32>)
    linalg.reduce { arith.addi } ins(%m : !all) outs(%sum : memref<i32>) dimensions = [0]
  }
  sluice.stream.synchronize %s
  return %m, %sum : !all, memref<i32>
}

gpu.module @kernels {
  gpu.func @mark(%m: !all, %first: index, %value: i32) kernel {
    %block = gpu.block_id x
    %i = arith.addi %first, %block : index
    memref.store %value, %m[%i] : !all
    gpu.return
  }
}

// Unordered streams write different elements of one memref, and none is lost.
// RUN: %{run} unordered --input=8xi32=9 | FileCheck %s --check-prefix=UNORDERED
// UNORDERED: 8xi32=0,1,2,3,4,5,6,9
func.func @unordered(%m: !all) -> !all {
  %d = sluice.device.current
  %c1 = arith.constant 1 : index
  affine.for %i = 0 to 7 {
    %s = sluice.stream.create %d
    %value = arith.index_cast %i : index to i32
    sluice.launch %s @kernels::@mark blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%m : !all, %i : index, %value : i32)
  }
  sluice.device.synchronize %d
  return %m : !all
}

// A kernel reads host memory in its turn, not when it is enqueued.
// RUN: %{run} in_order | FileCheck %s --check-prefix=IN-ORDER
// IN-ORDER: 8xi32=9,9,9,9,9,9,9,9
func.func @in_order() -> !all {
  %d = sluice.device.current
  %s = sluice.stream.create %d
  %three = arith.constant 3 : i32
  %a = sluice.alloc %s : !all
  %b = memref.alloc() : !all
  sluice.fill %s, %three to %a : !all
  sluice.dispatch %s {
    linalg.mul ins(%a, %a : !all, !all) outs(%b : !all)
  }
  sluice.dealloc %s, %a : !all
  sluice.stream.synchronize %s
  return %b : !all
}

// An empty reduction writes nothing, so its output is not overwritten.
// RUN: %{run} empty --input=2x0xi32= --input=2xi32=5,6 | FileCheck %s --check-prefix=EMPTY
// EMPTY: 2xi32=5,6
func.func @empty(%x: memref<2x?xi32, strided<[?, ?], offset: ?>>, %last: memref<2xi32>)
    -> memref<2xi32> {
  linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
                  iterator_types = ["parallel", "reduction"]}
      ins(%x : memref<2x?xi32, strided<[?, ?], offset: ?>>) outs(%last : memref<2xi32>) {
  ^bb0(%value: i32, %unused: i32):
    linalg.yield %value : i32
  }
  return %last : memref<2xi32>
}
