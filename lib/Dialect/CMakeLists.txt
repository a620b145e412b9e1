add_sluice_mlir_library(SluiceDialect
  AssemblyFormat.cpp
  Bufferization.cpp
  SluiceAttrs.cpp
  SluiceDialect.cpp
  SluiceInterfaces.cpp
  SluiceOps.cpp
  SluiceTypes.cpp
  LINK_LIBS SluiceSupport
)

add_subdirectory(Transforms)
