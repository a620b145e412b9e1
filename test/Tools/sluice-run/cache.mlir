// RUN: rm -rf %t && mkdir %t
// DEFINE: %{run} = sluice-run %s --device=cpu --input=2xf32=3,4 --remarks
// DEFINE: %{check} = FileCheck %s --check-prefixes=CHECK

// RUN: env SLUICE_CACHE_DIR=%t/a %{run} 2>&1 | %{check},SAVED
// RUN: env SLUICE_CACHE_DIR=%t/b %{run} --cache-dir=%t/a 2>&1 | %{check},FOUND
// RUN: env SLUICE_FUSER=off %{run} --cache-dir=%t/a 2>&1 | %{check},SAVED
// RUN: %{run} --cache-dir=%t/a --cache=false 2>&1 | %{check} --implicit-check-not="the cache"
// RUN: %{run} --cache-dir=%s 2>&1 | %{check},UNUSABLE
// SAVED: cache.mlir: remark: saved in the cache '{{.*}}/a'
// FOUND: cache.mlir: remark: found in the cache '{{.*}}/a'
// UNUSABLE: cache.mlir: remark: cannot use the cache '{{.*}}': Not a directory
// CHECK: 2xf32=9,16

// The program is in the cache, and its schedule is drawn all the same.
// RUN: %{run} --cache-dir=%t/a --schedule-graph=%t/graph.dot
// RUN: FileCheck %s --check-prefix=GRAPH < %t/graph.dot
// GRAPH: digraph

// A hit does not hide a bad setting.
// RUN: not env SLUICE_FUSER=maybe %{run} --cache-dir=%t/a 2>&1 | FileCheck %s --check-prefix=BAD
// BAD: error: invalid SLUICE_FUSER 'maybe'

// RUN: %{python} %S/Inputs/cache_processes.py %s %t %{build}

func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = arith.mulf %x, %x : tensor<2xf32>
  return %y : tensor<2xf32>
}
