"builtin.module"() ({
  "func.func"() <{function_type = () -> (), sym_name = "devices"}> ({
    %23 = "sluice.device.get"() <{device = #sluice.device<"cuda:1">}> : () -> !sluice.device
    %24 = "sluice.device.get"() <{device = #sluice.device<"cuda:1">}> : () -> !sluice.device
    %25 = "sluice.device.get"() <{device = #sluice.device<"cuda:1">}> : () -> !sluice.device
    %26 = "sluice.device.get"() <{device = #sluice.device<"hip">}> : () -> !sluice.device
    %27 = "sluice.device.current"() : () -> !sluice.device
    "sluice.device.set"(%27) : (!sluice.device) -> ()
    %28 = "sluice.device.exchange"(%27) : (!sluice.device) -> !sluice.device
    %29 = "sluice.device.maybe_exchange"(%27) : (!sluice.device) -> !sluice.device
    %30 = "sluice.device.count"() <{deviceType = "cuda"}> : () -> index
    %31 = "sluice.device.is_available"() <{deviceType = "hip"}> : () -> i1
    %32 = "sluice.device.count"() : () -> index
    "sluice.device.init"(%27) : (!sluice.device) -> ()
    %33 = "sluice.device.is"() <{deviceType = "vulkan"}> : () -> i1
    %34 = "sluice.device.is"(%27) <{deviceType = "vulkan"}> : (!sluice.device) -> i1
    %35:2 = "sluice.device.priority_range"(%27) : (!sluice.device) -> (i32, i32)
    "sluice.device.synchronize"(%27) : (!sluice.device) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (!sluice.device, i32, index) -> (), sym_name = "priorities"}> ({
  ^bb0(%arg14: !sluice.device, %arg15: i32, %arg16: index):
    %14 = "sluice.stream.create"(%arg14) : (!sluice.device) -> !sluice.stream
    %15 = "sluice.stream.create"(%arg14) <{priority = #sluice.priority<-1>}> : (!sluice.device) -> !sluice.stream
    %16 = "sluice.stream.create"(%arg14) <{priority = #sluice.priority<-1>}> : (!sluice.device) -> !sluice.stream
    %17 = "sluice.stream.create"(%arg14) <{dedicated, priority = #sluice.priority<high>}> : (!sluice.device) -> !sluice.stream
    %18 = "sluice.stream.create"(%arg14) <{dedicated, priority = #sluice.priority<high>}> : (!sluice.device) -> !sluice.stream
    %19 = "sluice.stream.create"(%arg14) <{priority = #sluice.priority<default>}> : (!sluice.device) -> !sluice.stream
    %20 = "sluice.stream.create"(%arg14) <{priority = #sluice.priority<0>}> : (!sluice.device) -> !sluice.stream
    %21 = "sluice.stream.create"(%arg14, %arg15) : (!sluice.device, i32) -> !sluice.stream
    %22 = "sluice.stream.create"(%arg14, %arg16) {note} : (!sluice.device, index) -> !sluice.stream
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (!sluice.device, !sluice.event, i64) -> (), sym_name = "streams"}> ({
  ^bb0(%arg11: !sluice.device, %arg12: !sluice.event, %arg13: i64):
    %7 = "sluice.stream.default"(%arg11) : (!sluice.device) -> !sluice.stream
    %8 = "sluice.stream.current"(%arg11) : (!sluice.device) -> !sluice.stream
    "sluice.stream.set"(%7) : (!sluice.stream) -> ()
    %9 = "sluice.stream.external"(%arg11, %arg13) : (!sluice.device, i64) -> !sluice.stream
    %10:3 = "sluice.stream.pack"(%7) : (!sluice.stream) -> (i64, i64, i64)
    %11 = "sluice.stream.unpack"(%10#0, %10#1, %10#2) : (i64, i64, i64) -> !sluice.stream
    %12 = "sluice.stream.priority"(%7) : (!sluice.stream) -> i32
    %13 = "sluice.stream.query"(%7) : (!sluice.stream) -> i1
    "sluice.stream.wait_event"(%7, %arg12) : (!sluice.stream, !sluice.event) -> ()
    "sluice.stream.wait_stream"(%7, %8) : (!sluice.stream, !sluice.stream) -> ()
    "sluice.stream.synchronize"(%7) : (!sluice.stream) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (!sluice.stream) -> (), sym_name = "events"}> ({
  ^bb0(%arg10: !sluice.stream):
    %3 = "sluice.event.create"() <{blocking, timing}> : () -> !sluice.event
    %4 = "sluice.event.create"() <{interprocess}> : () -> !sluice.event
    "sluice.event.record"(%3, %arg10) : (!sluice.event, !sluice.stream) -> ()
    %5 = "sluice.event.query"(%3) : (!sluice.event) -> i1
    "sluice.event.synchronize"(%3) : (!sluice.event) -> ()
    %6 = "sluice.event.elapsed_time"(%3, %4) : (!sluice.event, !sluice.event) -> f64
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (!sluice.device, !sluice.stream, f32) -> (), sym_name = "scopes"}> ({
  ^bb0(%arg7: !sluice.device, %arg8: !sluice.stream, %arg9: f32):
    "sluice.with_device"(%arg7) ({
      "sluice.yield"() : () -> ()
    }) : (!sluice.device) -> ()
    %2:2 = "sluice.with_stream"(%arg8) ({
      "sluice.yield"(%arg9, %arg8) : (f32, !sluice.stream) -> ()
    }) : (!sluice.stream) -> (f32, !sluice.stream)
    "func.return"() : () -> ()
  }) : () -> ()
  "gpu.module"() <{sym_name = "kernels"}> ({
    "gpu.func"() <{function_type = () -> ()}> ({
      "gpu.return"() : () -> ()
    }) {gpu.kernel, sym_name = "empty", workgroup_attributions = 0 : i64} : () -> ()
    "gpu.func"() <{function_type = (i1, memref<?x4xf32, #sluice.device_memory>) -> ()}> ({
    ^bb0(%arg5: i1, %arg6: memref<?x4xf32, #sluice.device_memory>):
      "sluice.assert"(%arg5) <{message = "in a kernel"}> : (i1) -> ()
      "gpu.return"() : () -> ()
    }) {gpu.kernel, sym_name = "check", workgroup_attributions = 0 : i64} : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (index) -> (), sym_name = "callback", sym_visibility = "private"}> ({
  }) : () -> ()
  "func.func"() <{function_type = (!sluice.stream, index, f32, i1, memref<8x4xf32>) -> (), sym_name = "work"}> ({
  ^bb0(%arg0: !sluice.stream, %arg1: index, %arg2: f32, %arg3: i1, %arg4: memref<8x4xf32>):
    %0 = "sluice.alloc"(%arg0) : (!sluice.stream) -> memref<4xi8>
    %1 = "sluice.alloc"(%arg0, %arg1) : (!sluice.stream, index) -> memref<?x4xf32, #sluice.device_memory>
    "sluice.fill"(%arg0, %arg2, %1) : (!sluice.stream, f32, memref<?x4xf32, #sluice.device_memory>) -> ()
    "sluice.copy"(%arg0, %1, %arg4) : (!sluice.stream, memref<?x4xf32, #sluice.device_memory>, memref<8x4xf32>) -> ()
    "sluice.launch"(%arg0, %arg1, %arg1, %arg1, %arg1, %arg1, %arg1) <{kernel = @kernels::@empty, operandSegmentSizes = array<i32: 1, 1, 1, 1, 1, 1, 1, 0, 0>}> : (!sluice.stream, index, index, index, index, index, index) -> ()
    "sluice.launch"(%arg0, %arg1, %arg1, %arg1, %arg1, %arg1, %arg1, %arg1, %arg3, %1) <{kernel = @kernels::@check, operandSegmentSizes = array<i32: 1, 1, 1, 1, 1, 1, 1, 1, 2>}> : (!sluice.stream, index, index, index, index, index, index, index, i1, memref<?x4xf32, #sluice.device_memory>) -> ()
    "sluice.dispatch"(%arg0) ({
      "sluice.assert"(%arg3, %arg1, %arg1) <{message = "{0} is not {1}"}> : (i1, index, index) -> ()
      "sluice.yield"() : () -> ()
    }) : (!sluice.stream) -> ()
    "sluice.host_call"(%arg0, %arg1) <{callee = @callback}> : (!sluice.stream, index) -> ()
    "sluice.dealloc"(%arg0, %1) : (!sluice.stream, memref<?x4xf32, #sluice.device_memory>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "attributes", sym_visibility = "private"}> ({
  }) {device = #sluice.device<"mtia:1">, memory = #sluice.device_memory, priorities = [#sluice.priority<high>, #sluice.priority<default>, #sluice.priority<-2>]} : () -> ()
}) : () -> ()

