// RUN: sluice-opt %s --convert-sluice-to-cpu | mlir-translate --mlir-to-llvmir \
// RUN:   | FileCheck %s

// CHECK: @host.errno = internal global [3 x i8] c"\01\00\01", align 64
memref.global @errno : memref<3xi1> = dense<[true, false, true]>
// CHECK: @host.splat = internal constant [4 x i8] c"\80?\80?", align 128
memref.global constant @splat : memref<2xbf16> = dense<1.0> {alignment = 128}
// CHECK: @host.padded = internal constant [8 x i8] c"\01\00\00\00\02\00\00\00"
memref.global constant @padded : memref<2xi24> = dense<[1, 2]>
// CHECK: @host.complex = internal constant [4 x i8] c"\00<\00@"
memref.global constant @complex : memref<complex<f16>> = dense<(1.0, 2.0)>
// CHECK: @host.zero = internal global [1000000 x float] zeroinitializer
memref.global @zero : memref<1000x1000xf32> = dense<0.0>
// CHECK: @host.unset = internal global [2 x i64] zeroinitializer
memref.global @unset : memref<2xindex> = uninitialized
// CHECK: @host.empty = internal constant [0 x float] zeroinitializer
memref.global constant @empty : memref<0x3xf32> = dense<>
// CHECK: @host.mask = internal constant [3 x i8] c"\01\00\01"
memref.global constant @mask : memref<3xi1> = dense_resource<mask>
// CHECK: @host.scalar = internal constant [2 x i8] c"\80?"
memref.global constant @scalar : memref<bf16> = dense_resource<scalar>

// CHECK: define {{.*}} @host.get
// CHECK: { ptr @host.mask, ptr @host.mask,
func.func private @get() -> memref<3xi1> {
  %mask = memref.get_global @mask : memref<3xi1>
  return %mask : memref<3xi1>
}

{-#
  dialect_resources: {
    builtin: {
      mask: "0x01000000010001",
      scalar: "0x02000000803F"
    }
  }
#-}
