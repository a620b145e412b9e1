// DEFINE: %{run} = sluice-run %s %{on-device} --entry
// FUSER: off

!dev = memref<4xi32, #sluice.device_memory>

// Each trip passes a new scalar, and takes a temporary and a second stream.
// It adds 3 * trip to each element, eight times.
// RUN: %{run} trips --input=4xi32=1,2,3,4 --input=index=10 | FileCheck %s --check-prefix=TRIPS
// RUN: %{run} trips --input=4xi32=1,2,3,4 --input=index=10 --benchmark=1 \
// RUN:   | FileCheck %s --check-prefix=%if cpu || vulkan %{REPLAYED%} %else %{ANY%}
// TRIPS: 4xi32=1081,1082,1083,1084
// REPLAYED: "replays":{{[1-9]}}
// ANY: "replays":
func.func @trips(%x: !dev, %trips: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %d = sluice.device.current
  %s = sluice.stream.current %d
  scf.for %trip = %c0 to %trips step %c1 {
    %value = arith.index_cast %trip : index to i32
    %side = sluice.stream.create %d dedicated
    scf.for %i = %c0 to %c8 step %c1 {
      %once = sluice.alloc %s : !dev
      %twice = sluice.alloc %s : !dev
      sluice.fill %s, %value to %once : !dev
      sluice.stream.wait_stream %side, %s
      sluice.dispatch %side {
        linalg.add ins(%once, %once : !dev, !dev) outs(%twice : !dev)
      }
      sluice.dispatch %s {
        linalg.add ins(%x, %once : !dev, !dev) outs(%x : !dev)
      }
      sluice.stream.wait_stream %s, %side
      sluice.dispatch %s {
        linalg.add ins(%x, %twice : !dev, !dev) outs(%x : !dev)
      }
      sluice.dealloc %s, %once : !dev
      sluice.dealloc %s, %twice : !dev
    }
  }
  return
}

// RUN: %{run} trips --input=4xi32=1,2,3,4 --input=index=10 --benchmark=1 --replay=false \
// RUN:   | FileCheck %s --check-prefix=ORDINARY
// ORDINARY: "replays":0

// The kernel divides by zero on a late trip, which Vulkan replays.
// RUN: not %{run} fault --input=4xi32=1,2,3,4 --input=index=10 2>&1 | FileCheck %s --check-prefix=FAULT
func.func @fault(%x: !dev, %trips: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %seven = arith.constant 7 : i32
  %d = sluice.device.current
  %s = sluice.stream.current %d
  scf.for %trip = %c0 to %trips step %c1 {
    %value = arith.index_cast %trip : index to i32
    %left = arith.subi %seven, %value : i32
    scf.for %i = %c0 to %c16 step %c1 {
      sluice.fill %s, %left to %x : !dev
      sluice.dispatch %s {
        %divisor = memref.load %x[%c0] : !dev
        // FAULT: replay.mlir:[[@LINE+1]]:{{.*}} by zero
        %quotient = arith.divsi %seven, %divisor : i32
        memref.store %quotient, %x[%c1] : !dev
      }
    }
  }
  return
}

// The scheduler creates its streams before the loop. Each trip adds
// 4 * trip to each element of %x, and takes as much from those of %y.
// DEFINE: %{scheduled} = sluice-opt %s --sluice-schedule-streams=cost-model=false \
// DEFINE:   | sluice-run - %{on-device} --entry scheduled --input=4xi32=1,2,3,4 --input=4xi32=0 --input=index=10
// RUN: %{scheduled} | FileCheck %s --check-prefix=SCHEDULED
// RUN: %{scheduled} --benchmark=1 | FileCheck %s --check-prefix=%if cpu || vulkan %{REPLAYED%} %else %{ANY%}
// SCHEDULED:      4xi32=181,182,183,184
// SCHEDULED-NEXT: 4xi32=-180,-180,-180,-180
func.func @scheduled(%x: !dev, %y: !dev, %trips: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %d = sluice.device.current
  %s = sluice.stream.current %d
  scf.for %trip = %c0 to %trips step %c1 {
    %value = arith.index_cast %trip : index to i32
    %step = sluice.alloc %s : !dev
    sluice.fill %s, %value to %step : !dev
    scf.for %i = %c0 to %c4 step %c1 {
      sluice.dispatch %s {
        linalg.add ins(%x, %step : !dev, !dev) outs(%x : !dev)
      }
    }
    scf.for %i = %c0 to %c4 step %c1 {
      sluice.dispatch %s {
        linalg.sub ins(%y, %step : !dev, !dev) outs(%y : !dev)
      }
    }
    sluice.dealloc %s, %step : !dev
  }
  return
}
