//===- Generator.cpp - SPIR-V kernels for a target ------------------------===//

#include "SPIRV/Shader.h"
#include "Targets.h"
#include "sluice/Codegen/Passes.h"

#include "mlir/Pass/PassManager.h"

using namespace mlir;
using namespace sluice;
using namespace sluice::lowering;

static std::optional<GenerateGPUKernelsPassOptions>
parseArchitecture(StringRef architecture) {
  GenerateGPUKernelsPassOptions options;
  options.software = architecture == "software";
  // Large blocks only waste work at ragged edges there.
  if (options.software)
    options.threads = 64;
  if (architecture.empty() || options.software)
    return options;
  if (!architecture.consume_front("subgroup") ||
      architecture.getAsInteger(10, options.subgroupSize))
    return std::nullopt;
  return options;
}

static LogicalResult checkArchitecture(Location loc, StringRef architecture) {
  if (parseArchitecture(architecture))
    return success();
  return emitError(loc) << "unknown Vulkan architecture '" << architecture
                        << "'; there are 'software' and 'subgroupN'";
}

static void buildPipeline(OpPassManager &passes, StringRef architecture) {
  GenerateGPUKernelsPassOptions options = *parseArchitecture(architecture);
  buildGPUKernelPipeline(passes, options, [&](OpPassManager &kernels) {
    kernels.addPass(createExpandShaderOpsPass({.software = options.software}));
  });
}

static LogicalResult emitShaders(ModuleState &state, StringRef architecture) {
  auto compile = [&](const DeviceKernel &kernel) {
    return compileShader(kernel, parseArchitecture(architecture)->subgroupSize);
  };
  return emitDeviceKernels(
      state, {SLUICE_KERNEL_FORMAT_SPIRV, /*prefers32Bits=*/true, compile});
}

const KernelGenerator lowering::kSPIRVKernels = {
    .format = SLUICE_KERNEL_FORMAT_SPIRV,
    .name = "spirv",
    .buildPipeline = buildPipeline,
    .emit = emitShaders,
    .checkArchitecture = checkArchitecture,
    .getDialects = getShaderDialects};
