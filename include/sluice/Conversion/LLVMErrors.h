//===- LLVMErrors.h - Keeping LLVM's errors -------------------------------===//

#ifndef SLUICE_CONVERSION_LLVMERRORS_H
#define SLUICE_CONVERSION_LLVMERRORS_H

#include <memory>
#include <string>

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace mlir {
class Operation;
} // namespace mlir

namespace sluice {

/// Appends the errors of `context` to `errors`, which must outlive it. LLVM
/// would otherwise print them and exit.
void collectLLVMErrors(llvm::LLVMContext &context, std::string &errors);

/// Translates a module in the LLVM dialect. If LLVM's verifier refuses the
/// outcome, this emits a diagnostic where upstream would print the fault.
std::unique_ptr<llvm::Module> translateAndVerify(mlir::Operation *module,
                                                 llvm::LLVMContext &context);

} // namespace sluice

#endif // SLUICE_CONVERSION_LLVMERRORS_H
