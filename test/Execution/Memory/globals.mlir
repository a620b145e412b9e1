// DEFINE: %{run} = sluice-run %s %{on-device} --entry

!device = memref<3xi32, #sluice.device_memory>
!host = memref<3xi32>

memref.global "private" @total : !device = dense<[100, 200, 300]>
memref.global "private" constant @steps : !device = dense_resource<steps>
memref.global "private" constant @signs : !host = dense<[1, -1, 1]>

func.func private @step(%s: !sluice.stream, %steps: !device) {
  sluice.dispatch %s {
    %total = memref.get_global @total : !device
    linalg.add ins(%total, %steps : !device, !device) outs(%total : !device)
  }
  return
}

// A variable is uploaded once, and so keeps what each new stream adds to it.
// RUN: %{run} variable | FileCheck %s --check-prefix=VARIABLE --match-full-lines
// VARIABLE:      3xi32=104,-208,312
// VARIABLE-NEXT: i32=208
func.func @variable() -> (!host, i32) {
  %d = sluice.device.current
  %c1 = arith.constant 1 : index
  affine.for %i = 0 to 4 {
    %s = sluice.stream.create %d
    %steps = memref.get_global @steps : !device
    func.call @step(%s, %steps) : (!sluice.stream, !device) -> ()
    sluice.stream.synchronize %s
  }
  %total = memref.get_global @total : !device
  %signs = memref.get_global @signs : !host
  %result = memref.alloc() : !host
  linalg.mul ins(%total, %signs : !device, !host) outs(%result : !host)
  %second = memref.load %total[%c1] : !device
  return %result, %second : !host, i32
}

// A host constant is in read-only memory, so a copy back would crash. This one
// reaches the kernel by a way that hides what it is.
// RUN: %{run} constant --input=i1=1 --input=3xi32=5,6,7 | FileCheck %s --check-prefix=CONSTANT
// CONSTANT: 3xi32=5,-6,7
func.func @constant(%which: i1, %x: !host) -> !host {
  %signs = memref.get_global @signs : !host
  %factors = arith.select %which, %signs, %x : !host
  linalg.mul ins(%x, %factors : !host, !host) outs(%x : !host)
  return %x : !host
}

// RUN: %{run} returned | FileCheck %s --check-prefix=RETURNED
// RETURNED: 3xi32=1,2,3
func.func @returned() -> !device {
  %steps = memref.get_global @steps : !device
  return %steps : !device
}

{-#
  dialect_resources: {
    builtin: { steps: "0x04000000010000000200000003000000" }
  }
#-}
