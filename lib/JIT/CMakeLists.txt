add_sluice_mlir_library(SluiceJIT
  Compilation.cpp
  Compiler.cpp
  ContextLease.cpp
  Dialects.cpp
  Entry.cpp
  Executable.cpp
  HostSymbols.cpp
  LoadedObject.cpp
  ObjectEmitter.cpp
  PassTracer.cpp
  Source.cpp
  Transfer.cpp
  WrittenArguments.cpp

  AheadOfTime/AheadOfTime.cpp
  AheadOfTime/CInterface.cpp
  AheadOfTime/KernelFiles.cpp
  AheadOfTime/Statistics.cpp

  Cache/Artifact.cpp
  Cache/Identity.cpp
  Cache/Key.cpp
  Cache/PrivateFile.cpp
  Cache/Settings.cpp
  Cache/Slot.cpp
  Cache/Store.cpp
  LINK_LIBS SluiceConversion SluiceInput SluiceRuntime ${CMAKE_DL_LIBS}
)
# The cache tells builds apart by it.
target_link_options(SluiceJIT INTERFACE LINKER:--build-id)
target_include_directories(SluiceJIT PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
