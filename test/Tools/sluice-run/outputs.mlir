// RUN: rm -rf %t && mkdir -p %t/files && cd %t/files
// DEFINE: %{show} = sluice-run %S/Inputs/identity.mlir

// Results beyond the files are printed.
// RUN: sluice-run %s --input=i1=true --output=a.npy > ../log
// RUN: %{show} --input=a.npy >> ../log
// CHECK:      1xf32=2
// CHECK-NEXT: 1xf32=1

// A link is followed, even to a file that is not there yet, and a replaced file
// keeps its permissions.
// RUN: ln -s b.npy link.npy && chmod 600 a.npy
// RUN: sluice-run %s --input=i1=true --output=link.npy --output=a.npy >> ../log
// RUN: test -L link.npy
// RUN: %{show} --input=b.npy >> ../log
// RUN: %{show} --input=a.npy >> ../log
// RUN: stat -c %%a a.npy >> ../log
// CHECK-NEXT: 1xf32=1
// CHECK-NEXT: 1xf32=2
// CHECK-NEXT: 600

// RUN: sluice-run %s --input=i1=true --output=/dev/null --output=/dev/stdout \
// RUN:   | %{show} --input=- >> ../log
// RUN: test -c /dev/null
// CHECK-NEXT: 1xf32=2

// No failure changes a file or leaves one behind.
// RUN: echo kept > a.npy
// RUN: %{fails} %s --input=i1=false --output=a.npy --output=new.npy >> ../log
// CHECK-NEXT: error: {{.*}}told to fail
// RUN: %{fails} %s --input=i1=true --output=a.npy --output=/dev/full >> ../log
// CHECK-NEXT: error: cannot write '/dev/full': No space left
// RUN: sh -c 'sluice-run "$0" --input=i1=true --output=a.npy 2>&1 > /dev/full; test $? = 1' %s >> ../log
// CHECK-NEXT: error: cannot write '<stdout>': No space left
// RUN: %{fails} %s --input=i1=true --output=a.npy --output=absent/c.npy >> ../log
// CHECK-NEXT: error: cannot write 'absent/c.npy': No such file
// RUN: %{fails} %s --input=i1=true --output=a.npy --output=. >> ../log
// CHECK-NEXT: error: cannot write '.': Is a directory
// RUN: %{fails} %s --input=i1=true --output=b.npy --output=./link.npy >> ../log
// CHECK-NEXT: error: the outputs 'b.npy' and './link.npy' are the same file
// RUN: %{fails} %s --input=i1=false --output=a.npy --output=c.npy --output=d.npy >> ../log
// CHECK-NEXT: error: 'main' has 2 results, but 3 outputs were given
// RUN: cat a.npy >> ../log && ls -A -m >> ../log
// CHECK-NEXT: kept
// CHECK-NEXT: {{^}}a.npy, b.npy, link.npy{{$}}

// A pipe whose reader has gone is an error, and not a signal.
// RUN: %{python} -c "import os, subprocess, sys; reader, writer = os.pipe(); os.close(reader); \
// RUN:   sys.exit(subprocess.run(sys.argv[1:], stdout=writer).returncode != 1)" \
// RUN:   sluice-run %s --input=i1=true 2>> ../log
// CHECK-NEXT: error: cannot write '<stdout>': Broken pipe

// RUN: FileCheck %s < ../log

func.func @main(%succeed: i1) -> (tensor<1xf32>, tensor<1xf32>) {
  cf.assert %succeed, "told to fail"
  %one = arith.constant dense<1.0> : tensor<1xf32>
  %two = arith.constant dense<2.0> : tensor<1xf32>
  return %one, %two : tensor<1xf32>, tensor<1xf32>
}
