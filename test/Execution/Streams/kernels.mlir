// DEFINE: %{run} = sluice-run %s %{on-device} --entry

!cells = memref<?xindex, #sluice.device_memory>

gpu.module @kernels {
  func.func private @digit(%number: index, %digit: index) -> index {
    %ten = arith.constant 10 : index
    %shifted = arith.muli %number, %ten : index
    %r = arith.addi %shifted, %digit : index
    return %r : index
  }

  // The thread's place in the whole grid, with x varying fastest.
  func.func private @place() -> index {
    %x = gpu.global_id x
    %y = gpu.global_id y
    %z = gpu.global_id z
    %gx = gpu.grid_dim x
    %gy = gpu.grid_dim y
    %bx = gpu.block_dim x
    %by = gpu.block_dim y
    %width = arith.muli %gx, %bx : index
    %height = arith.muli %gy, %by : index
    %i = affine.apply affine_map<(x, y, z)[w, h] -> ((z * h + y) * w + x)>
        (%x, %y, %z)[%width, %height]
    return %i : index
  }

  // Writes the digits: block z, block y, block x, thread y, thread x.
  gpu.func @ids(%cells: !cells) kernel {
    %bz = gpu.block_id z
    %by = gpu.block_id y
    %bx = gpu.block_id x
    %ty = gpu.thread_id y
    %tx = gpu.thread_id x
    %0 = func.call @digit(%bz, %by) : (index, index) -> index
    %1 = func.call @digit(%0, %bx) : (index, index) -> index
    %2 = func.call @digit(%1, %ty) : (index, index) -> index
    %3 = func.call @digit(%2, %tx) : (index, index) -> index
    %i = func.call @place() : () -> index
    memref.store %3, %cells[%i] : !cells
    gpu.return
  }
}

// RUN: %{run} ids --input=index=2 | FileCheck %s --check-prefix=IDS
// IDS: 24xindex=0,1,100,101,1000,1001,1100,1101,2000,2001,2100,2101,
// IDS-SAME: 10000,10001,10100,10101,11000,11001,11100,11101,12000,12001,12100,12101
// IDS-NEXT: 4xindex=0,10,1000,1010
func.func @ids(%two: index) -> (memref<?xindex>, memref<?xindex>) {
  %d = sluice.device.current
  %s = sluice.stream.create %d
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c24 = arith.constant 24 : index
  %a = sluice.alloc %s (%c24) : !cells
  %b = sluice.alloc %s (%c4) : !cells
  sluice.launch %s @kernels::@ids blocks in (%two, %c3, %two)
      threads in (%two, %c1, %c1) args(%a : !cells)
  sluice.launch %s @kernels::@ids blocks in (%c1, %two, %c1)
      threads in (%c1, %two, %c1) args(%b : !cells)
  sluice.launch %s @kernels::@ids blocks in (%c0, %two, %c1)
      threads in (%two, %two, %c1) args(%b : !cells)
  %x = memref.alloc(%c24) : memref<?xindex>
  %y = memref.alloc(%c4) : memref<?xindex>
  sluice.copy %s, %a to %x : !cells to memref<?xindex>
  sluice.copy %s, %b to %y : !cells to memref<?xindex>
  sluice.dealloc %s, %a : !cells
  sluice.dealloc %s, %b : !cells
  sluice.stream.synchronize %s
  return %x, %y : memref<?xindex>, memref<?xindex>
}
