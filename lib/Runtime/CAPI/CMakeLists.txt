set(sources
  Adaptation.cpp
  Arrays.cpp
  Copies.cpp
  Device.cpp
  Event.cpp
  Executable.cpp
  Invocation.cpp
  LastError.cpp
  Load.cpp
  Memory.cpp
  Owner.cpp
  Settings.cpp
  StoredProgram.cpp
  Stream.cpp
  Trace.cpp
)
target_sources(SluiceRuntime PRIVATE ${sources})
# See Boundary.h.
set_property(SOURCE ${sources} TARGET_DIRECTORY SluiceRuntime
  PROPERTY COMPILE_OPTIONS -fexceptions)
set_property(SOURCE Settings.cpp TARGET_DIRECTORY SluiceRuntime
  PROPERTY COMPILE_DEFINITIONS SLUICE_VERSION="${PROJECT_VERSION}")
