// Every form of one source runs alike.

// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: sluice-run %s --input=f32=0 > log
// RUN: sluice-run - --input=f32=0 < %s >> log
// RUN: sluice-opt %s --allow-unregistered-dialect --emit-bytecode | sluice-run - --input=f32=0 >> log
// RUN: %{python} -c "import sys; text = open(sys.argv[1]).read(); \
// RUN:   [open(f'é {e}.mlir', 'w', encoding=e, newline='\r\n').write(text) for e in ('utf-8-sig', 'utf-16')]" %s
// RUN: sluice-run "é utf-8-sig.mlir" --input=f32=0 >> log
// RUN: sluice-run "é utf-16.mlir" --input=f32=0 >> log
// RUN: FileCheck %s < log

// CHECK-COUNT-5: f32=2

// The only public function is the entry. Its name does not hide the math
// library's, and a frontend's own attributes are ignored.
func.func @expf(%x: f32) -> f32 attributes {frontend.note = #frontend.tag<"x">} {
  %y = math.exp %x : f32
  %z = call @double(%y) : (f32) -> f32
  return %z : f32
}

func.func private @double(%x: f32) -> f32 {
  %y = arith.addf %x, %x : f32
  return %y : f32
}
