add_sluice_mlir_library(SluiceConversion
  Atomics.cpp
  DeviceKernels.cpp
  Emitter.cpp
  Failure.cpp
  Functions.cpp
  Globals.cpp
  HandleOps.cpp
  HostKernels.cpp
  KernelDescription.cpp
  Lifetimes.cpp
  Lowering.cpp
  Memory.cpp
  Packing.cpp
  Pipeline.cpp
  SPIRV/Atomics.cpp
  SPIRV/Generator.cpp
  SPIRV/Shader.cpp
  SPIRV/ShaderInterface.cpp
  Symbols.cpp
  Targets.cpp
  UpstreamOps.cpp
  WorkOps.cpp
  LINK_LIBS SluiceCodegen SluiceDialect
)
target_include_directories(SluiceConversion PRIVATE .)
