!dev = memref<4x8xf32, #sluice.device_memory>
!row = memref<4xf32, #sluice.device_memory>

func.func @two_streams(%in: memref<4x8xf32>, %sums: !row) {
  %zero = arith.constant 0.0 : f32
  %device = sluice.device.current
  %own = sluice.stream.current %device
  %io = sluice.stream.create %device priority(high)
  %ready = sluice.event.create
  %x = sluice.alloc %io : !dev
  sluice.copy %io, %in to %x : memref<4x8xf32> to !dev
  sluice.event.record %ready, %io
  sluice.stream.wait_event %own, %ready
  %y = sluice.alloc %own : !dev
  sluice.fill %own, %zero to %sums : !row
  sluice.dispatch %own {
    linalg.exp ins(%x : !dev) outs(%y : !dev)
  }
  sluice.dispatch %own {
    linalg.reduce { arith.addf } ins(%y : !dev) outs(%sums : !row) dimensions = [1]
  }
  sluice.dealloc %own, %y : !dev
  sluice.stream.synchronize %io
  return
}

gpu.module @kernels {
  gpu.func @reverse(%x: !row) workgroup(%shared: memref<4xf32, #gpu.address_space<workgroup>>) kernel {
    %c3 = arith.constant 3 : index
    %i = gpu.thread_id x
    %mine = memref.load %x[%i] : !row
    memref.store %mine, %shared[%i] : memref<4xf32, #gpu.address_space<workgroup>>
    gpu.barrier
    %j = arith.subi %c3, %i : index
    %other = memref.load %shared[%j] : memref<4xf32, #gpu.address_space<workgroup>>
    %sum = gpu.subgroup_reduce add %other : (f32) -> f32
    memref.store %sum, %x[%i] : !row
    gpu.return
  }
}

func.func private @report(%n: index) {
  vector.print %n : index
  return
}

func.func @kernel(%x: !row, %n: index) {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %device = sluice.device.current
  %s = sluice.stream.current %device
  scf.for %i = %c1 to %n step %c1 {
    sluice.launch %s @kernels::@reverse blocks in (%c1, %c1, %c1) threads in (%c4, %c1, %c1) args(%x : !row)
  }
  sluice.host_call %s @report(%n) : (index) -> ()
  return
}

func.func @upstream(%host: memref<8xi32>) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %t0 = gpu.wait async
  %m, %t1 = gpu.alloc async [%t0] () : memref<8xi32>
  %t2 = gpu.launch async [%t1] blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1) {
    %i = arith.index_cast %tx : index to i32
    memref.store %i, %m[%tx] : memref<8xi32>
    gpu.printf "%d\n", %i : i32
    gpu.terminator
  }
  %t3 = gpu.memcpy async [%t2] %host, %m : memref<8xi32>, memref<8xi32>
  gpu.wait [%t3]
  return
}
