add_sluice_mlir_library(SluiceScheduling
  Chains.cpp
  CostModel.cpp
  DrawSchedule.cpp
  ListScheduler.cpp
  Packing.cpp
  PlanMemory.cpp
  ScheduleStreams.cpp
  Sequence.cpp
  Spread.cpp
  TaskGraph.cpp
  Tasks.cpp
  Temporaries.cpp
  LINK_LIBS SluiceAnalysis SluiceCodegen
)
target_include_directories(SluiceScheduling PRIVATE ../Codegen)
