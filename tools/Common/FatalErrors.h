//===- FatalErrors.h - Exit status 1 instead of a signal ------------------===//

#ifndef SLUICE_TOOLS_COMMON_FATALERRORS_H
#define SLUICE_TOOLS_COMMON_FATALERRORS_H

namespace sluice {

/// Makes what would kill the process print an error and exit with status 1: a
/// fault in the program, such as a wild access or a division by zero, or a
/// fatal error in LLVM. Writes that would raise a signal just fail. Call it
/// once, from the main thread. `tool` must be a string literal.
void installFatalErrorHandlers(const char *tool);

/// Says what the process is doing, such as "compiling", for those errors.
/// `activity` must be a string literal.
void setActivity(const char *activity);

} // namespace sluice

#endif // SLUICE_TOOLS_COMMON_FATALERRORS_H
