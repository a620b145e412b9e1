// RUN: sluice-opt %s --emit-bytecode -o %t
// RUN: sluice-opt %t | FileCheck %s
// RUN: %{python} %S/Inputs/raise_version.py %t
// RUN: not sluice-opt %t 2>&1 | FileCheck %s --check-prefix=NEWER

// CHECK: sluice.event.create timing
// NEWER: has version 2 of the sluice dialect, but this release reads up to 1
%event = sluice.event.create timing
