// RUN: sluice-opt %s --split-input-file --verify-diagnostics --convert-sluice-to-cuda
// RUN: sluice-opt %s --split-input-file --verify-diagnostics --convert-sluice-to-hip

gpu.module @kernels {
  gpu.func @k() kernel {
    // expected-error @below {{'gpu.cluster_id' op is not supported in a kernel for}}
    %id = gpu.cluster_id x
    gpu.printf "%d", %id : index
    gpu.return
  }
}

func.func @main() {
  %c1 = arith.constant 1 : index
  %device = sluice.device.current
  %s = sluice.stream.create %device
  sluice.launch %s @kernels::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
  return
}

// -----

gpu.module @kernels {
  gpu.func @k(%x: memref<4xf32, #sluice.device_memory>) kernel {
    %c0 = arith.constant 0 : index
    %zeros = arith.constant dense<0.0> : vector<4xf32>
    %thread = gpu.thread_id x
    %mask = vector.create_mask %thread : vector<4xi1>
    // expected-error @below {{'vector.compressstore' op is not supported on memory in a GPU kernel}}
    vector.compressstore %x[%c0], %mask, %zeros : memref<4xf32, #sluice.device_memory>, vector<4xi1>, vector<4xf32>
    gpu.return
  }
}

func.func @main(%x: memref<4xf32, #sluice.device_memory>) {
  %c1 = arith.constant 1 : index
  %device = sluice.device.current
  %s = sluice.stream.create %device
  sluice.launch %s @kernels::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%x : memref<4xf32, #sluice.device_memory>)
  return
}

// -----

gpu.module @kernels {
  // expected-error @below {{this kernel has 131072 bytes of workgroup memory, and the limit is}}
  gpu.func @k() workgroup(%shared: memref<32768xf32, #gpu.address_space<workgroup>>) kernel {
    %i = gpu.thread_id x
    %one = arith.constant 1.0 : f32
    %0 = memref.atomic_rmw addf %one, %shared[%i] : (f32, memref<32768xf32, #gpu.address_space<workgroup>>) -> f32
    gpu.return
  }
}

func.func @main() {
  %c1 = arith.constant 1 : index
  %device = sluice.device.current
  %s = sluice.stream.create %device
  sluice.launch %s @kernels::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
  return
}
