// DEFINE: %{run} = sed 's/TYPE/%{device-type}/' %s | sluice-run - %{on-device} --entry

// RUN: sluice-run --list-devices | grep -c '^%{device-type}:' > %t
// RUN: %{run} questions >> %t
// RUN: FileCheck %s --match-full-lines --input-file=%t
// CHECK: [[#LISTED:]]
// CHECK-NEXT: index=[[#LISTED]]
// CHECK-NEXT: index=0
// CHECK-NEXT: 5xi1=true,false,true,true,false
// CHECK-NEXT: i32=0
// CHECK-NEXT: i32={{0|-[123]}}
func.func @questions() -> (index, index, tensor<5xi1>, i32, i32) {
  %d = sluice.device.get " TYPE:0 "
  sluice.device.init %d
  sluice.device.set %d
  %before = sluice.device.exchange %d
  %again = sluice.device.maybe_exchange %before
  sluice.device.synchronize %again

  %ours = sluice.device.count
  %unknown = sluice.device.count "abacus"
  %0 = sluice.device.is_available "TYPE"
  %1 = sluice.device.is_available "abacus"
  %2 = sluice.device.is "TYPE"
  %3 = sluice.device.is %again, " TYPE "
  %4 = sluice.device.is %again, "abacus"
  %answers = tensor.from_elements %0, %1, %2, %3, %4 : tensor<5xi1>
  %least, %most = sluice.device.priority_range %d
  return %ours, %unknown, %answers, %least, %most
      : index, index, tensor<5xi1>, i32, i32
}

// RUN: sed 's/TYPE/%{device-type}/' %s | not sluice-run - %{on-device} --entry missing 2>&1 \
// RUN:   | FileCheck %s -DT=%{device-type} --check-prefix=MISSING
func.func @missing() {
  // MISSING: <stdin>:[[@LINE+1]]:13: {{.*}}[[T]]:256
  %unused = sluice.device.get "TYPE:256"
  return
}
