// RUN: sluice-run --list-devices | FileCheck %s --check-prefix=NONE
// NONE: mtia unavailable: SLUICE_MTIA_LIBRARY names no library

// RUN: env SLUICE_MTIA_LIBRARY=libsluice_mtia_sim.so sluice-run --list-devices \
// RUN:   | FileCheck %s --check-prefix=SIMULATOR
// SIMULATOR:      mtia:0 MTIA simulator
// SIMULATOR-NEXT: mtia:1 MTIA simulator

// RUN: env SLUICE_PLUGINS=/absent.so %{fails} --list-devices > %t
// RUN: env SLUICE_PLUGINS=/absent.so %{fails} %s --device=cpu >> %t
// CHECK-COUNT-2: sluice-run: error: SLUICE_PLUGINS: cannot load plugin '/absent.so': No such file

// RUN: env SLUICE_MTIA_LIBRARY=/absent.so %{fails} %s --device=mtia >> %t
// CHECK: error: device type 'mtia' is unavailable: SLUICE_MTIA_LIBRARY: cannot load '/absent.so'

// RUN: FileCheck %s < %t

func.func @main() {
  return
}
