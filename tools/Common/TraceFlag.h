//===- TraceFlag.h - The tools' --trace -----------------------------------===//

#ifndef SLUICE_TOOLS_COMMON_TRACEFLAG_H
#define SLUICE_TOOLS_COMMON_TRACEFLAG_H

#include "sluice/Support/Status.h"

#include "llvm/Support/CommandLine.h"

namespace sluice {

class TraceFlag {
public:
  explicit TraceFlag(llvm::cl::OptionCategory &category);

  /// Runs `body` under the trace that the flag or SLUICE_TRACE asks for, if
  /// any, and writes the trace even if `body` fails. `files` are the others
  /// that the tool reads or writes.
  Status run(llvm::ArrayRef<std::string> files,
             llvm::function_ref<Status()> body) const;

private:
  Status start(llvm::ArrayRef<std::string> files) const;

  llvm::cl::opt<std::string> path;
};

} // namespace sluice

#endif // SLUICE_TOOLS_COMMON_TRACEFLAG_H
