// REQUIRES: reports-faults
// DEFINE: %{fails} = not sluice-run %s %{on-device} --entry

func.func private @check(%n: index) {
  %limit = arith.constant 3 : index
  %ok = arith.cmpi slt, %n, %limit : index
  // CHECK: failures.mlir:[[@LINE+1]]:3: {{.*}}3 is not below 3
  sluice.assert %ok, "{0} is not below {1}" (%n, %limit)
  return
}

// The failure ends a loop that would otherwise never end, through two scopes.
// RUN: %{fails} on_the_host 2>&1 | FileCheck %s
func.func @on_the_host() {
  %d = sluice.device.current
  %s = sluice.stream.create %d dedicated
  %buffer = sluice.alloc %s : memref<8xf32, #sluice.device_memory>
  sluice.with_device %d {
    sluice.with_stream %s {
      affine.for %i = 0 to 9223372036854775807 {
        func.call @check(%i) : (index) -> ()
      }
    }
  }
  return
}

// RUN: %{fails} in_a_host_call 2>&1 | FileCheck %s
func.func @in_a_host_call() {
  %d = sluice.device.current
  %s = sluice.stream.create %d
  %n = arith.constant 3 : index
  sluice.host_call %s @check(%n) : (index) -> ()
  sluice.stream.synchronize %s
  return
}

gpu.module @kernels {
  func.func private @check(%i: index) {
    %bad = arith.constant 37 : index
    %ok = arith.cmpi ne, %i, %bad : index
    // KERNEL: failures.mlir:[[@LINE+1]]:5: {{.*}}thread 37 failed
    sluice.assert %ok, "thread {0} failed" (%i)
    return
  }
  gpu.func @fails() kernel {
    %i = gpu.global_id x
    func.call @check(%i) : (index) -> ()
    gpu.return
  }
}

func.func private @forever() {
  cf.br ^again
^again:
  cf.br ^again
}

// The failure reaches the host through another stream, and skips its work.
// RUN: %{fails} in_a_kernel 2>&1 | FileCheck %s --check-prefix=KERNEL
func.func @in_a_kernel() {
  %d = sluice.device.current
  %s = sluice.stream.create %d
  %waiter = sluice.stream.create %d
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  sluice.launch %s @kernels::@fails blocks in (%c8, %c1, %c1)
      threads in (%c8, %c1, %c1)
  sluice.stream.wait_stream %waiter, %s
  sluice.host_call %waiter @forever()
  sluice.stream.synchronize %waiter
  return
}

// RUN: %{fails} in_a_dispatch --input=i1=0 2>&1 | FileCheck %s --check-prefix=DISPATCH
func.func @in_a_dispatch(%ok: i1) {
  %d = sluice.device.current
  %s = sluice.stream.create %d
  sluice.dispatch %s {
    // DISPATCH: failures.mlir:[[@LINE+1]]:5: {{.*}}upstream's assert
    cf.assert %ok, "upstream's assert"
  }
  sluice.stream.synchronize %s
  return
}

// Two negative sizes have a positive product, and 2^32 squared wraps to 0.
// RUN: %{fails} bad_size --input=index=-1 2>&1 | FileCheck %s --check-prefix=SIZE
// RUN: %{fails} bad_size --input=index=4294967296 2>&1 | FileCheck %s --check-prefix=SIZE
func.func @bad_size(%n: index) {
  %d = sluice.device.current
  %s = sluice.stream.current %d
  // SIZE: failures.mlir:[[@LINE+1]]:8: {{.*}}negative or overflows
  %m = sluice.alloc %s (%n, %n) : memref<?x?xf32, #sluice.device_memory>
  return
}
