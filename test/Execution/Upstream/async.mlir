// As it is written, and as upstream's passes make it asynchronous.
// FUSER: on
// RUN: sluice-run %s %{on-device} 2>&1 | FileCheck %s --implicit-check-not=warning
// RUN: mlir-opt %s --gpu-kernel-outlining --gpu-async-region \
// RUN:   | sluice-run - %{on-device} 2>&1 | FileCheck %s --implicit-check-not=warning

!buffer = memref<?xi32>
!future = !async.value<!buffer>

func.func private @printMemrefI32(memref<*xi32>)

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 3 : index
  %five = arith.constant 5 : i32
  %host = memref.alloc(%n) : !buffer
  %any = memref.cast %host : !buffer to memref<*xi32>

  // Host code in one region, and a copy of its work in the next.
  %written = async.execute {
    scf.for %i = %c0 to %n step %c1 {
      %value = arith.index_cast %i : index to i32
      memref.store %value, %host[%i] : !buffer
    }
    async.yield
  }
  %t0, %counted = async.execute [%written] -> !future {
    %buffer = gpu.alloc(%n) : !buffer
    gpu.memcpy %buffer, %host : !buffer, !buffer
    async.yield %buffer : !buffer
  }
  %t1, %fives = async.execute -> !future {
    %buffer = gpu.alloc(%n) : !buffer
    gpu.memset %buffer, %five : !buffer, i32
    async.yield %buffer : !buffer
  }
  %t2 = async.execute [%t0, %t1] (%counted as %x: !future, %fives as %y: !future) {
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %c1, %gz = %c1)
        threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
      %a = memref.load %x[%bx] : !buffer
      %b = memref.load %y[%bx] : !buffer
      %product = arith.muli %a, %b : i32
      memref.store %product, %x[%bx] : !buffer
      gpu.terminator
    }
    gpu.memcpy %host, %x : !buffer, !buffer
    async.yield
  }
  async.await %t2 : !async.token
  // CHECK: [0, 5, 10]
  call @printMemrefI32(%any) : (memref<*xi32>) -> ()

  // A value that goes through a loop: 5, doubled three times.
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%future = %fives) -> !future {
    %t, %doubled = async.execute (%future as %x: !future) -> !future {
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
          threads(%tx, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1) {
        %a = memref.load %x[%tx] : !buffer
        %twice = arith.addi %a, %a : i32
        memref.store %twice, %x[%tx] : !buffer
        gpu.terminator
      }
      async.yield %x : !buffer
    }
    scf.yield %doubled : !future
  }
  %group = async.create_group %c1 : !async.group
  %fetched = async.execute (%last as %x: !future) {
    gpu.memcpy %host, %x : !buffer, !buffer
    async.yield
  }
  %rank = async.add_to_group %fetched, %group : !async.token
  async.await_all %group
  // CHECK: [40, 40, 40]
  call @printMemrefI32(%any) : (memref<*xi32>) -> ()
  return
}
