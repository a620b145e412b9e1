// A comment after an op names it for check.py.

!vector = memref<4096xf32, #sluice.device_memory>

func.func private @nothing() {
  return
}

func.func @two_streams() -> index { // call
  %device = sluice.device.current
  %slow = sluice.stream.create %device
  %urgent = sluice.stream.create %device priority(high)
  %ready = sluice.event.create
  %two = arith.constant 2.0 : f32
  %a = sluice.alloc %slow : !vector
  %b = sluice.alloc %slow : !vector
  %host = memref.alloc() : memref<4096xf32>
  sluice.fill %slow, %two to %a : !vector // fill
  sluice.dispatch %slow { linalg.square ins(%a : !vector) outs(%b : !vector) } // first
  sluice.event.record %ready, %slow // record
  sluice.stream.wait_event %urgent, %ready // wait
  sluice.dispatch %urgent { linalg.square ins(%b : !vector) outs(%a : !vector) } // second
  sluice.stream.wait_stream %slow, %urgent // join
  sluice.copy %slow, %a to %host : !vector to memref<4096xf32> // copy
  sluice.host_call %slow @nothing() : () -> () // host
  sluice.dealloc %slow, %a : !vector
  sluice.dealloc %slow, %b : !vector
  sluice.stream.synchronize %slow // synchronize
  memref.dealloc %host : memref<4096xf32>
  %priority = sluice.stream.priority %urgent
  %result = arith.index_cast %priority : i32 to index
  return %result : index
}

gpu.module @kernels {
  gpu.func @fails() kernel {
    %i = gpu.global_id x
    %bad = arith.constant 5 : index
    %ok = arith.cmpi ne, %i, %bad : index
    sluice.assert %ok, "thread {0} failed" (%i)
    gpu.return
  }
}

func.func @faults() {
  %device = sluice.device.current
  %stream = sluice.stream.create %device
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  sluice.launch %stream @kernels::@fails blocks in (%c8, %c1, %c1) threads in (%c1, %c1, %c1) // fault
  sluice.stream.synchronize %stream // found
  return
}

func.func @refuses(%ok: i1) {
  sluice.assert %ok, "a \"quoted\" \\ and \01\0A\FF\C3 \E2\82\AC"
  return
}

func.func @"odd \"\\\07\FF"() {
  %device = sluice.device.current
  %stream = sluice.stream.current %device
  sluice.host_call %stream @nothing() : () -> ()
      loc("\"\\\1B\0A \C3\A9 \F0\9F\98\80 \80 \C0\80 \ED\A0\80 \F4\90\80\80 \E2\82":7:9)
  return
}

func.func @repeats(%x: tensor<64xf32>) -> tensor<64xf32> {
  %empty = tensor.empty() : tensor<64xf32>
  %y = linalg.square ins(%x : tensor<64xf32>) outs(%empty : tensor<64xf32>) -> tensor<64xf32> // repeated
  return %y : tensor<64xf32>
}
