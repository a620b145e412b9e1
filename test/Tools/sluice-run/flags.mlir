// RUN: sluice-run --list-devices > %t
// CHECK: cpu:0 {{.+}}
// RUN: sluice-run --help >> %t
// CHECK: --benchmark=<N>
// RUN: sluice-run %s "--device= CPU:0" >> %t 2>&1
// CHECK: flags.mlir:{{[0-9:]+}} remark: {{.*}}-3
// CHECK: i1=true

// RUN: %{fails} %s --device=abacus >> %t
// CHECK: sluice-run: error: {{.*}}'abacus'{{.*}}cpu
// RUN: %{fails} %s --device=cpu:256 >> %t
// CHECK: sluice-run: error: {{.*}}256
// RUN: %{fails} %s --device= >> %t
// CHECK: sluice-run: error: {{.*}}empty
// RUN: %{fails} %s --target=cpu:abacus >> %t
// CHECK: sluice-run: error: unknown processor 'abacus'
// RUN: %{fails} %s --target=vulkan:abacus >> %t
// CHECK: sluice-run: error: unknown Vulkan architecture 'abacus'
// RUN: %{fails} %s --device=cpu --target=cuda:sm_90 >> %t
// CHECK: sluice-run: error: code for the target 'cuda:sm_90' cannot run on the device cpu:0
// RUN: %{fails} >> %t
// CHECK: sluice-run: error: no program was given
// RUN: %{fails} %s --frobnicate >> %t
// CHECK: Unknown command line argument '--frobnicate'
// RUN: %{fails} %s --benchmark=0 >> %t
// CHECK: --benchmark needs at least 1 run
// RUN: %{fails} %s --benchmark=-1 >> %t
// CHECK: '-1' value invalid
// RUN: FileCheck %s < %t

func.func @main() -> i1 {
  %device = sluice.device.current
  %stream = sluice.stream.create %device priority(-9)
  %ready = sluice.stream.query %stream
  return %ready : i1
}
