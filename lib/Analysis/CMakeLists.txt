add_sluice_mlir_library(SluiceAnalysis
  AccessAnalysis.cpp
  Arithmetic.cpp
  CollectEffects.cpp
  Footprint.cpp
  HappensBefore.cpp
  Numbers.cpp
  Solver.cpp
  Timeline.cpp
  Views.cpp
  LINK_LIBS SluiceDialect
)
