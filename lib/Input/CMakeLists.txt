add_sluice_mlir_library(SluiceInput
  Input.cpp
  Nesting.cpp
  ReadFile.cpp
  TextLimits.cpp
  TrustedIndices.cpp
  LINK_LIBS SluiceSupport
)
