//===- Tool.cpp - What sluice-run and sluice-compile share ----------------===//

#include "Tool.h"
#include "FatalErrors.h"

#include "sluice/Support/Strings.h"

#include "llvm/Support/Process.h"
#include "llvm/Support/Regex.h"

using namespace sluice;
using llvm::StringRef;
namespace cl = llvm::cl;

/// Prints "file:line:column: error: cause", as compilers do. A failure that has
/// no location gets `origin` instead.
static void report(StringRef origin, StringRef message) {
  llvm::SmallVector<StringRef> parts;
  if (llvm::Regex(":[0-9]+:[0-9]+: ")
          .match(message.split('\n').first, &parts)) {
    size_t length = parts.front().end() - message.begin();
    origin = message.take_front(length).drop_back(2);
    message = message.drop_front(length);
    message.consume_front("error: ");
  }
  llvm::errs() << origin << ": error: " << message << '\n';
}

int sluice::runTool(const char *name, StringRef overview,
                    cl::OptionCategory &category,
                    llvm::ArrayRef<const char *> arguments,
                    llvm::function_ref<Status()> body) {
  installFatalErrorHandlers(name);
  // Otherwise a file opened later could take the place of a closed stream.
  std::ignore = llvm::sys::Process::FixupStandardFileDescriptors();

  cl::HideUnrelatedOptions(category);
  cl::SetVersionPrinter(
      [name](llvm::raw_ostream &os) { os << name << " " SLUICE_VERSION "\n"; });
  cl::ParseCommandLineOptions(int(arguments.size()), arguments.data(),
                              overview);

  Status status = body();
  if (!status.ok())
    report(name, status.message());
  return status.ok() ? 0 : 1;
}

Result<std::unique_ptr<llvm::MemoryBuffer>> sluice::readFile(StringRef path) {
  auto file = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!file)
    return Status(
        StatusCode::InvalidArgument,
        concat("cannot read '", path, "': ", file.getError().message()));
  return std::move(*file);
}
