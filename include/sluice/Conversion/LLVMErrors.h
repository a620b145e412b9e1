//===- LLVMErrors.h - Keeping LLVM's errors -------------------------------===//

#ifndef SLUICE_CONVERSION_LLVMERRORS_H
#define SLUICE_CONVERSION_LLVMERRORS_H

#include <string>

namespace llvm {
class LLVMContext;
} // namespace llvm

namespace sluice {

/// Appends the errors of `context` to `errors`, which must outlive it. LLVM
/// would otherwise print them and exit.
void collectLLVMErrors(llvm::LLVMContext &context, std::string &errors);

} // namespace sluice

#endif // SLUICE_CONVERSION_LLVMERRORS_H
