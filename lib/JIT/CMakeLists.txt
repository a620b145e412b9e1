add_sluice_mlir_library(SluiceJIT
  Array.cpp
  Compiler.cpp
  Dialects.cpp
  ElementType.cpp
  Entry.cpp
  Executable.cpp
  HostSymbols.cpp
  LoadedObject.cpp
  ObjectEmitter.cpp
  RecursionGuard.cpp
  Signature.cpp
  Source.cpp
  Transfer.cpp
  WrittenArguments.cpp
  LINK_LIBS SluiceConversion SluiceRuntime ${CMAKE_DL_LIBS}
)
