// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: sluice-compile %s --target=cpu --emit=kernels -o new/host
// RUN: ls new/host | FileCheck %s --check-prefix=HOST --match-full-lines --implicit-check-not=.o
// HOST: set.o
// HOST: set_1.o
// RUN: llvm-nm --extern-only new/host/set_1.o | FileCheck %s --check-prefix=SYMBOL --implicit-check-not=sluice
// SYMBOL: T sluice_kernel_set_1

// RUN: sluice-compile - --target=vulkan --emit=kernels -o shaders < %s
// RUN: ls shaders | count 2
// RUN: od -An -tx4 -N4 shaders/set_1.spv | FileCheck %s --check-prefix=MAGIC
// MAGIC: 07230203

// RUN: sluice-compile %s --target=vulkan --emit=llvm -o - | llvm-as | llvm-dis | FileCheck %s --check-prefix=IR
// IR: define {{.*}}@sluice_entry_main(
// IR: call i32 @sluice_vulkan_launch(

// RUN: sluice-compile %s --target=cpu --stats | FileCheck %s --check-prefix=STATS --match-full-lines
// RUN: sluice-compile %s --target=vulkan --stats | FileCheck %s --check-prefix=STATS --match-full-lines
// STATS: {"kernels":2,"launches":3,"streams":2,"waits":1,"peak_bytes":1200,"dynamic_allocations":1}

!small = memref<100xf32, #sluice.device_memory>
!large = memref<200xf32, #sluice.device_memory>
!any = memref<?xf32, #sluice.device_memory>

gpu.module @first {
  gpu.func @set(%x: !small) kernel {
    %i = gpu.block_id x
    %one = arith.constant 1.0 : f32
    memref.store %one, %x[%i] : !small
    gpu.return
  }
}

gpu.module @second {
  gpu.func @set(%x: !large) kernel {
    %i = gpu.block_id x
    %two = arith.constant 2.0 : f32
    memref.store %two, %x[%i] : !large
    gpu.return
  }
}

func.func @main(%n: index) -> (!small, !large, !any) {
  %c1 = arith.constant 1 : index
  %device = sluice.device.current
  %current = sluice.stream.current %device
  %side = sluice.stream.create %device
  %scratch = sluice.alloc %side : !small
  sluice.launch %side @first::@set blocks in (%c1, %c1, %c1)
      threads in (%c1, %c1, %c1) args(%scratch : !small)
  sluice.dealloc %side, %scratch : !small
  %small = sluice.alloc %side : !small
  %large = sluice.alloc %side : !large
  %any = sluice.alloc %side(%n) : !any
  sluice.launch %side @first::@set blocks in (%c1, %c1, %c1)
      threads in (%c1, %c1, %c1) args(%small : !small)
  sluice.launch %side @second::@set blocks in (%c1, %c1, %c1)
      threads in (%c1, %c1, %c1) args(%large : !large)
  sluice.stream.wait_stream %current, %side
  return %small, %large, %any : !small, !large, !any
}
