// DEFINE: %{check} = FileCheck %s --implicit-check-not=sluice_cpu
// RUN: sluice-opt %s --convert-sluice-to-mtia | %{check} -DBACKEND=mtia
// RUN: sluice-opt %s --sluice-pipeline=target=mtia | %{check} -DBACKEND=mtia
// RUN: sluice-opt %s --convert-sluice-to-plugin | %{check} -DBACKEND=plugin
// RUN: sluice-opt %s --sluice-pipeline=target=plugin:host | %{check} -DBACKEND=plugin

// RUN: not sluice-opt %s --sluice-pipeline=target=plugin:abacus 2>&1 | FileCheck %s --check-prefix=FORMAT
// FORMAT: error: this build generates no kernels of format 'abacus'

!device = memref<4xf32, #sluice.device_memory>

memref.global "private" constant @weights : !device = dense<[1.0, 2.0, 3.0, 4.0]>

// CHECK-DAG: llvm.call @sluice_[[BACKEND]]_global_get(
// CHECK-DAG: llvm.call @sluice_[[BACKEND]]_launch(
// CHECK-DAG: llvm.call @sluice_[[BACKEND]]_copy(
func.func @main(%s: !sluice.stream, %y: memref<4xf32>) {
  %weights = memref.get_global @weights : !device
  sluice.dispatch %s {
    linalg.abs ins(%weights : !device) outs(%y : memref<4xf32>)
  }
  sluice.stream.synchronize %s
  return
}
