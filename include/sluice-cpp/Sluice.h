//===- Sluice.h - The C API, for C++ --------------------------------------===//
//
// These headers need C++17, and work with and without exceptions. Each function
// does what the C function that it calls does, and is as safe from threads. A
// const object may be used by many threads at once. Settings and allocators
// have no wrappers: write `check(sluice_set_num_threads(4))`.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_CPP_SLUICE_H
#define SLUICE_CPP_SLUICE_H

#include "sluice-c/Sluice.h"
#include "sluice-cpp/Array.h"
#include "sluice-cpp/Device.h"
#include "sluice-cpp/Executable.h"
#include "sluice-cpp/Status.h"
#include "sluice-cpp/Stream.h"
#include "sluice-cpp/Trace.h"

#endif // SLUICE_CPP_SLUICE_H
