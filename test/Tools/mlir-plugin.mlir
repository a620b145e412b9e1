// The dialect and the passes work in the stock mlir-opt.

// REQUIRES: unsanitized-libraries
// DEFINE: %{plugin} = %{build}/lib/libsluice_mlir_plugin.so
// RUN: mlir-opt %s --load-dialect-plugin=%{plugin} \
// RUN:   --pass-pipeline='builtin.module(sluice-legalize-priorities{target=hip})' | FileCheck %s
// RUN: mlir-opt %s --load-dialect-plugin=%{plugin} --load-pass-plugin=%{plugin} \
// RUN:   --pass-pipeline='builtin.module(sluice-pipeline{target=vulkan})' > %t
// RUN: sluice-opt %s --sluice-pipeline=target=vulkan | diff - %t
// RUN: FileCheck %s --check-prefix=LOWERED < %t

// CHECK:   sluice.stream.create %{{.*}} priority(-1)
// LOWERED: llvm.call @sluice_vulkan_launch
func.func @main(%x: memref<8xf32>) {
  %device = sluice.device.current
  %stream = sluice.stream.create %device priority(-3)
  sluice.dispatch %stream {
    linalg.exp ins(%x : memref<8xf32>) outs(%x : memref<8xf32>)
  }
  sluice.stream.synchronize %stream
  return
}
