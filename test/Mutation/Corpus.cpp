//===- Corpus.cpp - The programs that mutants descend from ----------------===//

#include "Corpus.h"

#include "sluice/Support/Strings.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;
using namespace sluice;
using namespace sluice::mutation;

void Corpus::addProgram(std::string name, OwningOpRef<ModuleOp> module) {
  bool hasTensors = false;
  module->walk([&](Operation *op) {
    hasTensors |= llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>);
    if (op->getParentOfType<FunctionOpInterface>() &&
        !op->hasTrait<OpTrait::IsTerminator>())
      ops[op->getName()].push_back(op);
    op->getAttrDictionary().walk([&](Attribute attribute) {
      attributes[attribute.getTypeID()].insert(attribute);
    });
  });
  programs.push_back({std::move(name), std::move(module), hasTensors});
}

Status Corpus::addFile(StringRef path) {
  auto file = llvm::MemoryBuffer::getFile(path);
  if (!file)
    return {StatusCode::InvalidArgument,
            concat("cannot read '", path, "': ", file.getError().message())};

  // Many tests hold faults on purpose.
  ScopedDiagnosticHandler quiet(&context, [](Diagnostic &) {});
  PassManager prune(&context);
  prune.addPass(createSymbolDCEPass());
  for (StringRef part : llvm::split((*file)->getBuffer(), "// -----")) {
    auto whole = parseSourceString<ModuleOp>(part.str(), &context);
    if (!whole)
      continue;
    for (auto entry : whole->getOps<func::FuncOp>()) {
      if (!entry.isPublic())
        continue;
      OwningOpRef<ModuleOp> module = whole->clone();
      for (auto symbol : module->getOps<SymbolOpInterface>())
        if (symbol.getName() != entry.getName())
          symbol.setPrivate();
      if (succeeded(prune.run(*module)))
        addProgram(concat(path, " @", entry.getName()), std::move(module));
    }
  }
  return {};
}
