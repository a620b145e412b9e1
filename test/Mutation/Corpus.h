//===- Corpus.h - The programs that mutants descend from ------------------===//

#ifndef SLUICE_TEST_MUTATION_CORPUS_H
#define SLUICE_TEST_MUTATION_CORPUS_H

#include "sluice/Support/Status.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

namespace sluice::mutation {

/// One public function, and what it needs.
struct Program {
  /// The file and the function.
  std::string name;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  bool hasTensors;
};

class Corpus {
public:
  explicit Corpus(mlir::MLIRContext &context) : context(context) {}

  /// Adds each public function of each part of the file that verifies.
  Status addFile(llvm::StringRef path);

  std::vector<Program> programs;
  /// The ops in functions, by name, so that a rare op is as likely a choice as
  /// a common one.
  llvm::MapVector<mlir::OperationName, std::vector<mlir::Operation *>> ops;
  /// The attributes of those ops, by kind.
  llvm::MapVector<mlir::TypeID, llvm::SetVector<mlir::Attribute>> attributes;

private:
  void addProgram(std::string name, mlir::OwningOpRef<mlir::ModuleOp> module);

  mlir::MLIRContext &context;
};

} // namespace sluice::mutation

#endif // SLUICE_TEST_MUTATION_CORPUS_H
