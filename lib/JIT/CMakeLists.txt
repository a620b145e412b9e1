add_sluice_mlir_library(SluiceJIT
  Compilation.cpp
  Compiler.cpp
  Dialects.cpp
  Entry.cpp
  Executable.cpp
  HostSymbols.cpp
  LoadedObject.cpp
  ObjectEmitter.cpp
  RecursionGuard.cpp
  Source.cpp
  Transfer.cpp
  WrittenArguments.cpp

  AheadOfTime/AheadOfTime.cpp
  AheadOfTime/CInterface.cpp
  AheadOfTime/KernelFiles.cpp
  AheadOfTime/Statistics.cpp
  LINK_LIBS SluiceConversion SluiceRuntime ${CMAKE_DL_LIBS}
)
target_include_directories(SluiceJIT PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
