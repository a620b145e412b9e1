//===- File.h - Where a trace goes ----------------------------------------===//

#ifndef SLUICE_LIB_RUNTIME_TRACE_FILE_H
#define SLUICE_LIB_RUNTIME_TRACE_FILE_H

#include "sluice/Support/Status.h"

namespace sluice::runtime::trace {

/// An open file, locked against the traces of other processes.
class File {
public:
  /// Empties the file that `pattern` names. It fails if the file is locked.
  static Result<File> replace(std::string_view pattern);
  /// Takes the file that `pattern` names if it is new or empty and not locked,
  /// and otherwise one with the process's id before its extension.
  static Result<File> claim(std::string_view pattern);

  File(File &&other) noexcept;
  ~File();

  Status write(std::string_view bytes);
  Status close();

  const std::string &getPath() const { return path; }
  /// The path that was asked for, if this is another file.
  const std::string &getAvoidedPath() const { return avoidedPath; }

private:
  enum class Use { Free, Written, Locked };

  explicit File(std::string path) : path(std::move(path)) {}
  Result<Use> open();
  Status makeError(int error) const;

  std::string path, avoidedPath;
  int descriptor = -1;
};

} // namespace sluice::runtime::trace

#endif // SLUICE_LIB_RUNTIME_TRACE_FILE_H
