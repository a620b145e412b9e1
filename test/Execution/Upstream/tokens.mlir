// FUSER: on
// RUN: sluice-run %s %{on-device} 2>&1 | FileCheck %s --implicit-check-not=warning

!buffer = memref<4xi32>
!token = !gpu.async.token

module attributes {
  gpu.container_module,
  spirv.target_env = #spirv.target_env<#spirv.vce<v1.0, [Shader], []>, #spirv.resource_limits<>>
} {

gpu.module @kernels [#nvvm.target<chip = "sm_80">, #rocdl.target] {
  // x = a * x + y
  gpu.func @axpy(%a: i32, %x: !buffer, %y: !buffer) kernel {
    %i = gpu.thread_id x
    %0 = memref.load %x[%i] : !buffer
    %1 = memref.load %y[%i] : !buffer
    %2 = arith.muli %a, %0 : i32
    %3 = arith.addi %2, %1 : i32
    memref.store %3, %x[%i] : !buffer
    gpu.return
  }

  gpu.func @count(%count: memref<i32>) kernel {
    %one = arith.constant 1 : i32
    %old = memref.atomic_rmw addi %one, %count[] : (i32, memref<i32>) -> i32
    gpu.return
  }
}

memref.global "private" constant @start : !buffer = dense<[1, 2, 3, 4]>
func.func private @printMemrefI32(memref<*xi32>)
func.func private @fillResource1DInt(memref<?xi32>, i32)
func.func private @mgpuMemGetDeviceMemRef1dInt32(memref<?xi32>) -> memref<?xi32>

func.func private @axpy(%after: !token, %a: i32, %x: !buffer, %y: !buffer) -> !token {
  %c1 = arith.constant 1 : i32
  %c4 = arith.constant 4 : i32
  %done = gpu.launch_func async [%after] @kernels::@axpy blocks in (%c1, %c1, %c1)
      threads in (%c4, %c1, %c1) : i32 args(%a : i32, %x : !buffer, %y : !buffer)
  return %done : !token
}

func.func private @upload() -> (!buffer, !token) {
  %start = memref.get_global @start : !buffer
  %buffer, %allocated = gpu.alloc async () : !buffer
  %copied = gpu.memcpy async [%allocated] %buffer, %start : !buffer, !buffer
  return %buffer, %copied : !buffer, !token
}

func.func private @show(%after: !token, %buffer: !buffer) {
  %host = memref.alloc() : !buffer
  %copied = gpu.memcpy async [%after] %host, %buffer : !buffer, !buffer
  %freed = gpu.dealloc async [%copied] %buffer : !buffer
  gpu.wait [%freed]
  %any = memref.cast %host : !buffer to memref<*xi32>
  call @printMemrefI32(%any) : (memref<*xi32>) -> ()
  memref.dealloc %host : !buffer
  return
}

// With s = [1, 2, 3, 4]: x = 10s + s and y = 100s + s side by side, then x = 2x + y.
// CHECK: [123, 246, 369, 492]
func.func private @fork_and_join() {
  %two = arith.constant 2 : i32
  %ten = arith.constant 10 : i32
  %hundred = arith.constant 100 : i32
  %s, %has_s = call @upload() : () -> (!buffer, !token)
  %x, %0 = gpu.alloc async [%has_s] () : !buffer
  %y, %1 = gpu.alloc async [%has_s] () : !buffer
  %2 = gpu.memcpy async [%0] %x, %s : !buffer, !buffer
  %3 = gpu.memcpy async [%1] %y, %s : !buffer, !buffer
  %4 = call @axpy(%2, %ten, %x, %s) : (!token, i32, !buffer, !buffer) -> !token
  %5 = call @axpy(%3, %hundred, %y, %s) : (!token, i32, !buffer, !buffer) -> !token
  %6 = gpu.wait async [%4, %5]
  %7 = call @axpy(%6, %two, %x, %y) : (!token, i32, !buffer, !buffer) -> !token
  %8 = gpu.dealloc async [%7] %s : !buffer
  %9 = gpu.dealloc async [%7] %y : !buffer
  call @show(%7, %x) : (!token, !buffer) -> ()
  return
}

// x = 2x + 1 in each of the 5 odd trips, which gives 32x + 31.
// CHECK: [63, 95, 127, 159]
func.func private @loop() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %ten = arith.constant 10 : i32
  %x, %has_x = call @upload() : () -> (!buffer, !token)
  %ones = gpu.alloc() : !buffer
  %has_ones = gpu.memset async %ones, %one : !buffer, i32
  %done = scf.for %i = %zero to %ten step %one iter_args(%last = %has_x) -> !token : i32 {
    %odd = arith.trunci %i : i32 to i1
    %next = scf.if %odd -> !token {
      %both = gpu.wait async [%last, %has_ones]
      %0 = func.call @axpy(%both, %two, %x, %ones) : (!token, i32, !buffer, !buffer) -> !token
      scf.yield %0 : !token
    } else {
      scf.yield %last : !token
    }
    scf.yield %next : !token
  }
  call @show(%done, %x) : (!token, !buffer) -> ()
  gpu.dealloc [%has_ones] %ones : !buffer
  return
}

// Kernels reach host memory, and the host reaches shared memory: 3 * 5 + 7, but 3 * 100 + 7.
// CHECK: [22, 307, 22, 22]
func.func private @host_memory() {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %three = arith.constant 3 : i32
  %five = arith.constant 5 : i32
  %seven = arith.constant 7 : i32
  %hundred = arith.constant 100 : i32
  %shared = gpu.alloc host_shared () : !buffer
  gpu.memset %shared, %five : !buffer, i32
  memref.store %hundred, %shared[%c1] : !buffer

  %host = memref.alloc(%c4) : memref<?xi32>
  %registered = memref.cast %host : memref<?xi32> to memref<*xi32>
  gpu.host_register %registered : memref<*xi32>
  call @fillResource1DInt(%host, %seven) : (memref<?xi32>, i32) -> ()
  %mapped = call @mgpuMemGetDeviceMemRef1dInt32(%host) : (memref<?xi32>) -> memref<?xi32>
  %y = memref.cast %mapped : memref<?xi32> to !buffer
  gpu.launch_func @kernels::@axpy blocks in (%c1, %c1, %c1) threads in (%c4, %c1, %c1)
      args(%three : i32, %shared : !buffer, %y : !buffer)
  gpu.host_unregister %registered : memref<*xi32>
  memref.dealloc %host : memref<?xi32>

  %any = memref.cast %shared : !buffer to memref<*xi32>
  call @printMemrefI32(%any) : (memref<*xi32>) -> ()
  gpu.dealloc %shared : !buffer
  return
}

// Unordered kernels lose none of each other's atomic updates of shared memory: 3 + 2 * 4.
// CHECK: {{^}}11{{$}}
func.func private @atomics() {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %three = arith.constant 3 : i32
  %count = gpu.alloc host_shared () : memref<i32>
  memref.store %three, %count[] : memref<i32>
  %a = gpu.launch_func async @kernels::@count blocks in (%c4, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%count : memref<i32>)
  %b = gpu.launch_func async @kernels::@count blocks in (%c1, %c1, %c1) threads in (%c4, %c1, %c1)
      args(%count : memref<i32>)
  gpu.wait [%a, %b]
  %total = memref.load %count[] : memref<i32>
  vector.print %total : i32
  gpu.dealloc %count : memref<i32>
  return
}

// Nor of registered memory, of which each kernel may get its own copy.
// CHECK: {{^}}13{{$}}
func.func private @registered_atomics() {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %five = arith.constant 5 : i32
  %count = memref.alloc() : memref<i32>
  %unranked = memref.cast %count : memref<i32> to memref<*xi32>
  gpu.host_register %unranked : memref<*xi32>
  memref.store %five, %count[] : memref<i32>
  %a = gpu.launch_func async @kernels::@count blocks in (%c4, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%count : memref<i32>)
  %b = gpu.launch_func async @kernels::@count blocks in (%c1, %c1, %c1) threads in (%c4, %c1, %c1)
      args(%count : memref<i32>)
  gpu.wait [%a, %b]
  %total = memref.load %count[] : memref<i32>
  vector.print %total : i32
  memref.dealloc %count : memref<i32>
  return
}

// Each thread of a 3-D grid writes the digits of its place, and takes the last from a table.
// CHECK: [1, 2, 101, 102, 1001, 1002, 1101, 1102]
func.func private @three_dimensions() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %cells = memref.alloc() : memref<2x2x2xi32>
  %done = gpu.launch async blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c2, %gz = %c2)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c2) {
    %digits = affine.apply affine_map<(a, b) -> (1000 * a + 100 * b)>(%bz, %by)
    %high = arith.index_cast %digits : index to i32
    %table = memref.get_global @start : !buffer
    %low = memref.load %table[%tz] : !buffer
    %value = arith.addi %high, %low : i32
    memref.store %value, %cells[%bz, %by, %tz] : memref<2x2x2xi32>
    gpu.terminator
  }
  gpu.wait [%done]
  %flat = memref.collapse_shape %cells [[0, 1, 2]] : memref<2x2x2xi32> into memref<8xi32>
  %any = memref.cast %flat : memref<8xi32> to memref<*xi32>
  call @printMemrefI32(%any) : (memref<*xi32>) -> ()
  memref.dealloc %cells : memref<2x2x2xi32>
  return
}

// The result follows what the program printed, even within a line.
// CHECK: result: 4xi32=9,9,9,9
func.func @main() -> !buffer {
  call @fork_and_join() : () -> ()
  call @loop() : () -> ()
  call @host_memory() : () -> ()
  call @atomics() : () -> ()
  call @registered_atomics() : () -> ()
  call @three_dimensions() : () -> ()
  %nine = arith.constant 9 : i32
  %result = gpu.alloc() : !buffer
  gpu.memset %result, %nine : !buffer, i32
  vector.print str "result: "
  return %result : !buffer
}

}
