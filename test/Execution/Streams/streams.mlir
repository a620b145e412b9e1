// DEFINE: %{run} = sluice-run %s %{on-device} --entry

func.func private @same(%a: !sluice.stream, %b: !sluice.stream) -> i1 {
  %x:3 = sluice.stream.pack %a
  %y:3 = sluice.stream.pack %b
  %same = arith.cmpi eq, %x#0, %y#0 : i64
  return %same : i1
}

// Counts the streams handed out until the first comes again.
// RUN: %{run} pool | FileCheck %s --check-prefix=POOL
// POOL: i32=32
func.func @pool() -> i32 {
  %d = sluice.device.current
  %first = sluice.stream.create %d
  %one = arith.constant 1 : i32
  cf.br ^next(%one : i32)
^next(%count: i32):
  %s = sluice.stream.create %d
  %same = call @same(%first, %s) : (!sluice.stream, !sluice.stream) -> i1
  %more = arith.addi %count, %one : i32
  cf.cond_br %same, ^done, ^next(%more : i32)
^done:
  return %count : i32
}

// RUN: %{run} priorities --input=i8=-2 --input=i64=-4294967296 --input=i32=7 \
// RUN:   | FileCheck %s --check-prefixes=PRIORITIES%if cpu %{,FOUR-LEVELS%}
// PRIORITIES: {{^}}i32=[[#%d,MOST:]]
// PRIORITIES-NEXT: 5xi32=[[#%d,max(-1, MOST)]],[[#MOST]],[[#%d,max(-2, MOST)]],[[#MOST]],0
// FOUR-LEVELS-NEXT: {{^}}i32=-3
func.func @priorities(%narrow: i8, %wide: i64, %low: i32) -> (i32, tensor<5xi32>, i32) {
  %d = sluice.device.current
  %least, %most = sluice.device.priority_range %d
  %s0 = sluice.stream.create %d priority(-1)
  %s1 = sluice.stream.create %d priority(high) dedicated
  %s2 = sluice.stream.create %d priority(%narrow : i8)
  %s3 = sluice.stream.create %d priority(%wide : i64)
  %s4 = sluice.stream.create %d priority(%low)
  %0 = sluice.stream.priority %s0
  %1 = sluice.stream.priority %s1
  %2 = sluice.stream.priority %s2
  %3 = sluice.stream.priority %s3
  %4 = sluice.stream.priority %s4
  %all = tensor.from_elements %0, %1, %2, %3, %4 : tensor<5xi32>
  return %most, %all, %1 : i32, tensor<5xi32>, i32
}

// RUN: %{run} identities | FileCheck %s --check-prefix=IDENTITIES
// IDENTITIES: 4xi1=true,true,true,false
func.func @identities() -> tensor<4xi1> {
  %d = sluice.device.current
  %default = sluice.stream.default %d
  %zero = arith.constant 0 : i64
  %external = sluice.stream.external %d, %zero
  %0 = call @same(%default, %external) : (!sluice.stream, !sluice.stream) -> i1

  %s = sluice.stream.create %d
  %id, %index, %type = sluice.stream.pack %s
  %unpacked = sluice.stream.unpack %id, %index, %type
  %1 = call @same(%s, %unpacked) : (!sluice.stream, !sluice.stream) -> i1

  sluice.stream.set %s
  %current = sluice.stream.current %d
  %2 = call @same(%s, %current) : (!sluice.stream, !sluice.stream) -> i1
  %3 = call @same(%default, %current) : (!sluice.stream, !sluice.stream) -> i1
  %all = tensor.from_elements %0, %1, %2, %3 : tensor<4xi1>
  return %all : tensor<4xi1>
}

func.func private @is_current(%s: !sluice.stream) -> i1 {
  %d = sluice.device.current
  %current = sluice.stream.current %d
  %same = call @same(%s, %current) : (!sluice.stream, !sluice.stream) -> i1
  return %same : i1
}

// RUN: %{run} scopes | FileCheck %s --check-prefix=SCOPES
// SCOPES: 4xi1=true,true,true,false
func.func @scopes() -> tensor<4xi1> {
  %d = sluice.device.current
  %outside = sluice.stream.current %d
  %a = sluice.stream.create %d
  %b = sluice.stream.create %d dedicated
  %in:2 = sluice.with_stream %a -> (i1, i1) {
    %inner = sluice.with_device %d -> i1 {
      %r = sluice.with_stream %b -> i1 {
        %is = func.call @is_current(%b) : (!sluice.stream) -> i1
        sluice.stream.set %outside
        sluice.yield %is : i1
      }
      sluice.yield %r : i1
    }
    %restored = func.call @is_current(%a) : (!sluice.stream) -> i1
    sluice.yield %inner, %restored : i1, i1
  }
  %after = call @is_current(%outside) : (!sluice.stream) -> i1
  %stale = call @is_current(%a) : (!sluice.stream) -> i1
  %all = tensor.from_elements %in#0, %in#1, %after, %stale : tensor<4xi1>
  return %all : tensor<4xi1>
}

// RUN: %{run} tensors_in_a_scope --input=3xf32=1,2,3 | FileCheck %s --check-prefix=TENSORS
// TENSORS: 3xf32=2,8,18
func.func @tensors_in_a_scope(%x: tensor<3xf32>) -> tensor<3xf32> {
  %d = sluice.device.current
  %s = sluice.stream.create %d
  %empty = tensor.empty() : tensor<3xf32>
  %twice = linalg.add ins(%x, %x : tensor<3xf32>, tensor<3xf32>)
      outs(%empty : tensor<3xf32>) -> tensor<3xf32>
  %r = sluice.with_stream %s -> tensor<3xf32> {
    %product = linalg.mul ins(%twice, %x : tensor<3xf32>, tensor<3xf32>)
        outs(%empty : tensor<3xf32>) -> tensor<3xf32>
    sluice.yield %product : tensor<3xf32>
  }
  return %r : tensor<3xf32>
}

// RUN: not %{run} bad_id 2>&1 | FileCheck %s --check-prefix=BAD-ID
func.func @bad_id() {
  %d = sluice.device.current
  %s = sluice.stream.default %d
  %id, %index, %type = sluice.stream.pack %s
  %wrong = arith.constant 4096 : i64
  // BAD-ID: streams.mlir:[[@LINE+1]]:13: {{.*}}4096
  %unused = sluice.stream.unpack %wrong, %index, %type
  return
}
