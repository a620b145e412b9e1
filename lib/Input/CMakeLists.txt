add_sluice_mlir_library(SluiceInput
  Input.cpp
  Nesting.cpp
  ReadFile.cpp
  TextNesting.cpp
  LINK_LIBS SluiceSupport
)
