//===- LLVMErrors.cpp - Keeping LLVM's errors -----------------------------===//

#include "sluice/Conversion/LLVMErrors.h"

#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LLVMContext.h"

void sluice::collectLLVMErrors(llvm::LLVMContext &context,
                               std::string &errors) {
  auto collect = [](const llvm::DiagnosticInfo *info, void *text) {
    if (info->getSeverity() != llvm::DS_Error)
      return;
    llvm::raw_string_ostream stream(*static_cast<std::string *>(text));
    llvm::DiagnosticPrinterRawOStream printer(stream);
    info->print(printer);
  };
  context.setDiagnosticHandlerCallBack(collect, &errors);
}
