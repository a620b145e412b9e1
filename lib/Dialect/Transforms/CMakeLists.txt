add_sluice_mlir_library(SluiceTransforms
  LegalizePriorities.cpp
  LINK_LIBS SluiceAnalysis SluiceDialect
)
