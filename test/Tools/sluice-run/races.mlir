// DEFINE: %{run} = sluice-run %s --device=cpu --input=4xf32=1,2,3,4

// RUN: %{fails} %s --device=cpu --input=4xf32=0 | FileCheck %s --check-prefixes=ERROR,WARNING
// RUN: %{run} --races=fix 2> %t | FileCheck %s --check-prefix=RESULT
// RUN: FileCheck %s --check-prefix=WARNING --implicit-check-not="warning{{:}}" < %t
// RESULT: 4xf32=1,2,3,4

!dev = memref<4xf32, #sluice.device_memory>

func.func @main(%x: memref<4xf32>) -> memref<4xf32> {
  %device = sluice.device.current
  %io = sluice.stream.create %device
  %compute = sluice.stream.create %device
  %uploaded = sluice.event.create
  %buffer = sluice.alloc %io : !dev
  %y = memref.alloc() : memref<4xf32>
  sluice.copy %io, %x to %buffer : memref<4xf32> to !dev
  // WARNING-DAG: races.mlir:[[@LINE+1]]:3: warning{{:}} this waits for an event that is never recorded
  sluice.stream.wait_event %compute, %uploaded
  // ERROR-DAG: races.mlir:[[@LINE+1]]:3: error: race on a buffer: this read does not wait for an earlier write
  sluice.copy %compute, %buffer to %y : !dev to memref<4xf32>
  sluice.stream.synchronize %compute
  return %y : memref<4xf32>
}
