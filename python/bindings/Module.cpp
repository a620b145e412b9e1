//===- Module.cpp - The extension module ----------------------------------===//

#include "Support.h"

using namespace sluice::python;

NB_MODULE(_sluice, module) {
  // Work in flight at exit holds its objects, and so do daemon threads.
  nb::set_leak_warnings(false);
  bindDevices(module);
  bindStreams(module);
  bindEvents(module);
  bindBuffers(module);
  bindExecutables(module);
  bindSettings(module);
}
