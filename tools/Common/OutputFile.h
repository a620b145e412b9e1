//===- OutputFile.h - A file that is replaced whole or not at all ---------===//

#ifndef SLUICE_TOOLS_COMMON_OUTPUTFILE_H
#define SLUICE_TOOLS_COMMON_OUTPUTFILE_H

#include "sluice/Support/Status.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/raw_ostream.h"

namespace sluice {

/// Flushes `os` and takes its error, with which it would abort when destroyed.
Status finishWriting(llvm::raw_fd_ostream &os, llvm::StringRef name);

/// A place that an option names. A regular file is written beside its final
/// place and renamed by `commit`; if this is destroyed first, nothing changes.
/// A device, a pipe or standard output can only be written directly.
class OutputFile {
public:
  enum class Kind { Regular, Special, StandardOutput };

  /// Checks that `name` could be written, and changes nothing. Symbolic links
  /// are followed, and `-` is standard output.
  static Result<OutputFile> resolve(llvm::StringRef name);

  Kind getKind() const { return kind; }
  /// Whether one would replace what the other wrote.
  bool collidesWith(const OutputFile &other) const {
    return kind == Kind::Regular && path == other.path;
  }

  Status write(llvm::function_ref<void(llvm::raw_ostream &)> writer);
  Status commit();

private:
  OutputFile(llvm::StringRef name, Kind kind, llvm::StringRef path)
      : name(name), kind(kind), path(path) {}

  Result<int> open();

  std::string name;
  Kind kind;
  /// For a regular file, absolute and without links.
  std::string path;
  std::string temporary;
  std::unique_ptr<llvm::FileRemover> remover;
};

} // namespace sluice

#endif // SLUICE_TOOLS_COMMON_OUTPUTFILE_H
