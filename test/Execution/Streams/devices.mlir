// DEFINE: %{run} = sluice-run %s --device=cpu --entry

// RUN: %{run} questions | FileCheck %s --match-full-lines
// CHECK: index=1
// CHECK-NEXT: index=0
// CHECK-NEXT: 5xi1=true,false,true,true,false
// CHECK-NEXT: i32=0
// CHECK-NEXT: i32=-3
func.func @questions() -> (index, index, tensor<5xi1>, i32, i32) {
  %d = sluice.device.get " CPU:0 "
  sluice.device.init %d
  sluice.device.set %d
  %before = sluice.device.exchange %d
  %again = sluice.device.maybe_exchange %before
  sluice.device.synchronize %again

  %ours = sluice.device.count
  %unknown = sluice.device.count "abacus"
  %0 = sluice.device.is_available "cpu"
  %1 = sluice.device.is_available "abacus"
  %2 = sluice.device.is "cpu"
  %3 = sluice.device.is %again, "CPU"
  %4 = sluice.device.is %again, "vulkan"
  %answers = tensor.from_elements %0, %1, %2, %3, %4 : tensor<5xi1>
  %least, %most = sluice.device.priority_range %d
  return %ours, %unknown, %answers, %least, %most
      : index, index, tensor<5xi1>, i32, i32
}

// RUN: not %{run} missing 2>&1 | FileCheck %s --check-prefix=MISSING
func.func @missing() {
  // MISSING: devices.mlir:[[@LINE+1]]:13: {{.*}}cpu:256
  %unused = sluice.device.get "cpu:256"
  return
}
