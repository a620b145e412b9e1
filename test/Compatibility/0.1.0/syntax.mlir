// Every way to spell each op, type and attribute. It is parsed, and not run.

!dev = memref<?x4xf32, #sluice.device_memory>
#second = #sluice.device<"cuda:1">

func.func @devices() {
  %0 = sluice.device.get "cuda:1"
  %1 = sluice.device.get #sluice.device<" CUDA:1 ">
  %2 = sluice.device.get #second : !sluice.device
  %3 = sluice.device.get "rocm"
  %d = sluice.device.current : !sluice.device
  sluice.device.set %d
  %4 = sluice.device.exchange %d
  %5 = sluice.device.maybe_exchange %d
  %6 = sluice.device.count "cuda" : index
  %7 = sluice.device.is_available "hip"
  %8 = sluice.device.count
  "sluice.device.init"(%d) : (!sluice.device) -> ()
  %9 = sluice.device.is "vulkan" : i1
  %10 = sluice.device.is %d, "vulkan"
  %least, %most = sluice.device.priority_range %d : i32, i32
  sluice.device.synchronize %d
  return
}

func.func @priorities(%d: !sluice.device, %i32: i32, %index: index) {
  %0 = sluice.stream.create %d : !sluice.stream
  %1 = sluice.stream.create %d priority(-1)
  %2 = sluice.stream.create %d priority(#sluice.priority<-1>)
  %3 = sluice.stream.create %d priority(high) dedicated
  %4 = sluice.stream.create %d dedicated priority(#sluice.priority<high>)
  %5 = sluice.stream.create %d priority(default)
  %6 = sluice.stream.create %d priority(0)
  %7 = sluice.stream.create %d priority(%i32)
  %8 = sluice.stream.create %d priority(%index : index) {note}
  return
}

func.func @streams(%d: !sluice.device, %e: !sluice.event, %handle: i64) {
  %a = sluice.stream.default %d
  %b = sluice.stream.current %d : (!sluice.device) -> !sluice.stream
  sluice.stream.set %a
  %0 = sluice.stream.external %d, %handle
  %id, %index, %type = sluice.stream.pack %a
  %1 = sluice.stream.unpack %id, %index, %type
  %2 = sluice.stream.priority %a
  %3 = sluice.stream.query %a : i1
  sluice.stream.wait_event %a, %e
  sluice.stream.wait_stream %a, %b
  sluice.stream.synchronize %a
  return
}

func.func @events(%s: !sluice.stream) {
  %a = sluice.event.create blocking timing
  %b = sluice.event.create interprocess : !sluice.event
  sluice.event.record %a, %s
  %0 = sluice.event.query %a
  sluice.event.synchronize %a
  %1 = sluice.event.elapsed_time %a, %b : f64
  return
}

func.func @scopes(%d: !sluice.device, %s: !sluice.stream, %x: f32) {
  sluice.with_device %d {}
  %0:2 = sluice.with_stream %s -> (f32, !sluice.stream) {
    sluice.yield %x, %s : f32, !sluice.stream
  }
  return
}

gpu.module @kernels {
  gpu.func @empty() kernel {
    gpu.return
  }
  gpu.func @check(%ok: i1, %buffer: !dev) kernel {
    sluice.assert %ok, "in a kernel"
    gpu.return
  }
}

func.func private @callback(index)

func.func @work(%s: !sluice.stream, %n: index, %x: f32, %ok: i1,
                %host: memref<8x4xf32>) {
  %0 = sluice.alloc %s () : memref<4xi8>
  %b = sluice.alloc %s (%n) : !dev
  sluice.fill %s, %x to %b : !dev
  sluice.copy %s, %b to %host : !dev to memref<8x4xf32>
  sluice.launch %s @kernels::@empty blocks in (%n, %n, %n)
      threads in (%n, %n, %n) args()
  sluice.launch %s @kernels::@check blocks in (%n, %n, %n)
      threads in (%n, %n, %n) work(%n) args(%ok : i1, %b : !dev)
  sluice.dispatch %s {
    sluice.assert %ok, "{0} is not {1}" (%n, %n)
  }
  sluice.host_call %s @callback(%n) : (index) -> ()
  sluice.dealloc %s, %b : !dev
  return
}

func.func private @attributes() attributes {
  device = #sluice.device<"mtia:1">,
  memory = #sluice.device_memory,
  priorities = [#sluice.priority<high>, #sluice.priority<default>, #sluice.priority<-2>]
}
