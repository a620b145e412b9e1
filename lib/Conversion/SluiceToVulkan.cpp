//===- SluiceToVulkan.cpp - The convert-sluice-to-vulkan pass -------------===//

#include "SPIRV/Shader.h"
#include "sluice/Codegen/Passes.h"
#include "sluice/Conversion/Passes.h"

#include "mlir/Pass/PassManager.h"

namespace sluice {
#define GEN_PASS_DEF_CONVERTSLUICETOVULKANPASS
#include "sluice/Conversion/Passes.h.inc"
} // namespace sluice

using namespace mlir;
using namespace sluice;
using namespace sluice::lowering;

static std::optional<GenerateGPUKernelsPassOptions>
parseArchitecture(StringRef architecture) {
  GenerateGPUKernelsPassOptions options;
  options.software = architecture == "software";
  if (architecture.empty() || options.software)
    return options;
  if (!architecture.consume_front("subgroup") ||
      architecture.getAsInteger(10, options.subgroupSize))
    return std::nullopt;
  return options;
}

static OpPassManager
getKernelPipeline(const GenerateGPUKernelsPassOptions &options) {
  OpPassManager passes(ModuleOp::getOperationName());
  buildGPUKernelPipeline(passes, options, [&](OpPassManager &kernels) {
    kernels.addPass(createExpandShaderOpsPass({.software = options.software}));
  });
  return passes;
}

namespace {
struct ConvertSluiceToVulkan
    : sluice::impl::ConvertSluiceToVulkanPassBase<ConvertSluiceToVulkan> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    getKernelPipeline({}).getDependentDialects(registry);
    getLoweringDialects(registry);
    getShaderDialects(registry);
  }

  void runOnOperation() override {
    auto options = parseArchitecture(architecture);
    if (!options) {
      emitError(getOperation().getLoc())
          << "unknown Vulkan architecture '" << architecture
          << "'; there are 'software' and 'subgroupN'";
      return signalPassFailure();
    }
    auto compile = [&](const DeviceKernel &kernel) {
      return compileShader(kernel, options->subgroupSize);
    };
    auto emitKernels = [&](ModuleState &state) {
      return emitDeviceKernels(
          state, {SLUICE_KERNEL_FORMAT_SPIRV, /*prefers32Bits=*/true, compile});
    };
    OpPassManager kernelPipeline = getKernelPipeline(*options);
    if (failed(runPipeline(kernelPipeline, getOperation())) ||
        failed(lowerToLLVM(getOperation(), {"vulkan", emitKernels})))
      signalPassFailure();
  }
};
} // namespace
