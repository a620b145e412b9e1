//===- Source.cpp - A program's source and its diagnostics ----------------===//

#include "Source.h"

#include "sluice/Dialect/Notice.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/ConvertUTF.h"

using namespace mlir;
using namespace sluice;

/// Copies `contents` without its byte order mark, and as UTF-8 if the mark says
/// UTF-16. Bytecode starts with neither mark.
static std::unique_ptr<llvm::MemoryBuffer> decode(StringRef contents,
                                                  StringRef name) {
  std::string converted;
  ArrayRef<char> bytes(contents.data(), contents.size());
  if (llvm::hasUTF16ByteOrderMark(bytes) &&
      llvm::convertUTF16ToUTF8String(bytes, converted))
    contents = converted;
  contents.consume_front("\xEF\xBB\xBF");
  // Bytecode refers to its resources in place, at the alignment they declare.
  auto buffer = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(
      contents.size(), name, llvm::Align(4096));
  if (buffer)
    llvm::copy(contents, buffer->getBufferStart());
  return buffer;
}

Source::Source(MLIRContext &context, const CompileOptions &options)
    : context(context), options(options), renderer(files, &context, stream),
      handler(&context,
              [this](Diagnostic &diagnostic) { handle(diagnostic); }) {
  context.printOpOnDiagnostic(false);
}

void Source::handle(Diagnostic &diagnostic) {
  if (diagnostic.getSeverity() == DiagnosticSeverity::Remark &&
      !options.remarks && !isNotice(diagnostic))
    return;

  // A frontend may give no location. The file's name is still worth having.
  if (diagnostic.getLocation()->findInstanceOf<FileLineColLoc>())
    renderer.emitDiagnostic(diagnostic);
  else
    renderer.emitDiagnostic(
        FileLineColLoc::get(&context, options.sourceName, 0, 0),
        diagnostic.str(), diagnostic.getSeverity());

  if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
    errors += rendered;
  else if (options.onDiagnostic)
    options.onDiagnostic(rendered);
  rendered.clear();
}

OwningOpRef<ModuleOp> Source::parse(StringRef contents) {
  std::unique_ptr<llvm::MemoryBuffer> buffer =
      decode(contents, options.sourceName);
  if (!buffer) {
    emitError(UnknownLoc::get(&context), "out of memory for the source");
    return nullptr;
  }
  files.AddNewSourceBuffer(std::move(buffer), SMLoc());

  // The parser would refuse a foreign operation in generic form without naming
  // it, and foreign attributes, which do no harm.
  context.allowUnregisteredDialects();
  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(files, &context);
  if (!module)
    return nullptr;
  WalkResult walk = module->walk<WalkOrder::PreOrder>([](Operation *op) {
    if (op->isRegistered())
      return WalkResult::advance();
    op->emitError() << "unsupported operation '" << op->getName() << "'";
    return WalkResult::interrupt();
  });
  return walk.wasInterrupted() ? nullptr : std::move(module);
}

Status Source::getFailure() const {
  return {StatusCode::InvalidArgument,
          errors.empty() ? options.sourceName + ": compilation failed"
                         : StringRef(errors).rtrim().str()};
}
