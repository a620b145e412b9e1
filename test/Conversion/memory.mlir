// RUN: sluice-opt %s --convert-sluice-to-cpu -o %t
// RUN: FileCheck %s --implicit-check-not=@malloc --implicit-check-not='ptr<' < %t
// RUN: mlir-translate --mlir-to-llvmir %t | opt -passes=verify -disable-output

!dev = memref<4x8xf32, #sluice.device_memory>

// CHECK-LABEL: @host.static
func.func private @static(%s: !sluice.stream, %host: memref<4x8xf32>) {
  // CHECK: %[[BYTES:.*]] = llvm.mlir.constant(128 : i64)
  // CHECK: llvm.call @sluice_cpu_alloc({{.*}}, %[[BYTES]],
  %b = sluice.alloc %s : !dev
  // CHECK: %[[TO_DEVICE:.*]] = llvm.mlir.constant(2 : i64)
  // CHECK: llvm.call @sluice_cpu_copy({{.*}}, %[[TO_DEVICE]])
  sluice.copy %s, %host to %b : memref<4x8xf32> to !dev
  // CHECK: llvm.call @sluice_cpu_dealloc
  sluice.dealloc %s, %b : !dev
  return
}

// CHECK-LABEL: @host.fill
func.func private @fill(%s: !sluice.stream, %x: bf16, %m: memref<6xbf16>) {
  // CHECK: %[[BITS:.*]] = llvm.bitcast %{{.*}} : bf16 to i16
  // CHECK: %[[PATTERN:.*]] = llvm.zext %[[BITS]]
  // CHECK: %[[SIZE:.*]] = llvm.mlir.constant(2 : i64)
  // CHECK: %[[COUNT:.*]] = llvm.mlir.constant(6 : i64)
  // CHECK: llvm.call @sluice_cpu_fill({{.*}}, %[[PATTERN]], %[[SIZE]], %[[COUNT]])
  sluice.fill %s, %x to %m : memref<6xbf16>
  return
}

// CHECK-LABEL: @host.dynamic
func.func private @dynamic(%n: index) -> memref<?x?xf64, 3> {
  // CHECK: llvm.icmp "slt"
  // CHECK-COUNT-2: llvm.intr.smul.with.overflow
  // CHECK: %[[INVALID:.*]] = llvm.mlir.constant(-1 : i64)
  // CHECK: %[[BYTES:.*]] = llvm.select %{{.*}}, %[[INVALID]],
  // CHECK: llvm.call @sluice_cpu_host_alloc({{.*}}, %[[BYTES]],
  // CHECK-NOT: addrspacecast
  %m = memref.alloc(%n, %n) : memref<?x?xf64>
  %cast = memref.memory_space_cast %m : memref<?x?xf64> to memref<?x?xf64, 3>
  return %cast : memref<?x?xf64, 3>
}

// CHECK-LABEL: @host.overaligned
func.func private @overaligned() -> memref<1xi8> {
  // CHECK: llvm.mlir.constant(4095 : i64)
  // CHECK: llvm.call @sluice_cpu_host_alloc
  // CHECK: llvm.and
  %m = memref.alloc() {alignment = 4096} : memref<1xi8>
  return %m : memref<1xi8>
}
