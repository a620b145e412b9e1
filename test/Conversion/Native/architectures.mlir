// DEFINE: %{for} = sluice-opt %s --sluice-pipeline=target
// DEFINE: %{code} = %{python} %S/Inputs/kernels.py

// RUN: %{for}=cuda | %{code} | FileCheck %s --check-prefix=PTX -DV=7.0 -DSM=75
// RUN: %{for}=cuda:sm_90 | %{code} | FileCheck %s --check-prefix=PTX -DV=7.8 -DSM=90
// RUN: %{for}=cuda:sm_90:ptx80 | %{code} | FileCheck %s --check-prefix=PTX -DV=8.0 -DSM=90
// A driver that is newer than LLVM gets the newest that LLVM has.
// RUN: %{for}=cuda:sm_90:ptx91 | %{code} | FileCheck %s --check-prefix=PTX -DV=9.0 -DSM=90
// RUN: %{for}=cuda:sm_130:ptx91 | %{code} | FileCheck %s --check-prefix=PTX -DV=9.0 -DSM=121
// PTX: .version [[V]]
// PTX: .target sm_[[SM]]{{$}}

// The header counts code object versions from 2.
// RUN: %{for}=hip | %{code} | FileCheck %s --check-prefix=GCN -DV=2 -DW=64 -DID=gfx90a
// RUN: %{for}=hip:gfx90a:sramecc+:xnack-:abi500 | %{code} \
// RUN:   | FileCheck %s --check-prefix=GCN -DV=3 -DW=64 -DID=gfx90a:sramecc+:xnack-
// RUN: %{for}=hip:gfx1100:abi600 | %{code} \
// RUN:   | FileCheck %s --check-prefix=GCN -DV=4 -DW=32 -DID=gfx1100
// GCN: ABI Version: [[V]]
// GCN: .wavefront_size: [[W]]
// GCN: amdgcn-amd-amdhsa--[[ID]]{{'?$}}

// RUN: not %{for}=cuda:sm_999 2>&1 | FileCheck %s --check-prefix=SM
// RUN: not %{for}=cuda:gfx90a:ptx91 2>&1 | FileCheck %s --check-prefix=SM
// SM: error: unknown CUDA architecture '{{.*}}': the processors are sm_60, {{.*}}sm_90
// RUN: not %{for}=cuda:sm_90:ptx70 2>&1 | FileCheck %s --check-prefix=OLD
// OLD: 'sm_90:ptx70': sm_90 needs at least ptx78
// RUN: not %{for}=cuda:sm_90:80 2>&1 | FileCheck %s --check-prefix=SUFFIX
// SUFFIX: only a PTX version, such as ptx80, may follow the processor
// RUN: not %{for}=hip:gfx999 2>&1 | FileCheck %s --check-prefix=GFX
// RUN: not %{for}=hip:gfx803 2>&1 | FileCheck %s --check-prefix=GFX
// GFX: error: unknown HIP architecture '{{.*}}': the processor must be gfx900 or a later one
// RUN: not %{for}=hip:gfx1100:xnack+ 2>&1 | FileCheck %s --check-prefix=PART -DP=xnack+
// RUN: not %{for}=hip:gfx90a:xnack+:xnack- 2>&1 | FileCheck %s --check-prefix=PART -DP=xnack-
// RUN: not %{for}=hip:gfx90a:abi300 2>&1 | FileCheck %s --check-prefix=PART -DP=abi300
// PART: '[[P]]' is repeated, or is neither a feature of

// RUN: %{for}=cuda -o %t 2>&1 | FileCheck %s --check-prefix=PRIORITY -DP=-3
// RUN: %{for}=hip -o %t 2>&1 | FileCheck %s --check-prefix=PRIORITY -DP=-1
// PRIORITY: remark: {{.*}}-5{{.*}}[[P]]

func.func @main(%x: memref<8xf32, #sluice.device_memory>) {
  %device = sluice.device.current
  %s = sluice.stream.create %device priority(-5)
  %current = sluice.stream.current %device
  sluice.stream.wait_stream %s, %current
  sluice.dispatch %s {
    linalg.negf ins(%x : memref<8xf32, #sluice.device_memory>)
        outs(%x : memref<8xf32, #sluice.device_memory>)
  }
  sluice.stream.synchronize %s
  return
}
