//===- Link.cpp - From an object to a shared library ----------------------===//

#include "Link.h"
#include "Outputs.h"
#include "Tool.h"

#include "sluice-c/Runtime.h"
#include "sluice/Support/Strings.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

#include <dlfcn.h>

using namespace sluice;
using llvm::StringRef;
namespace fs = llvm::sys::fs;

template <typename... Parts>
static Status cannotLink(const Parts &...parts) {
  return {StatusCode::Unavailable, concat("cannot link: ", parts...)};
}

/// The program, and the arguments that $CC gives it.
static Result<std::vector<std::string>> findCompiler() {
  const char *variable = std::getenv("CC");
  llvm::SmallVector<StringRef> words;
  llvm::SplitString(variable ? variable : "", words);
  if (!words.empty()) {
    std::vector<std::string> command(words.begin(), words.end());
    auto path = llvm::sys::findProgramByName(words.front());
    if (!path)
      return cannotLink("CC names '", words.front(), "', which was not found");
    command.front() = *path;
    return command;
  }
  for (StringRef name : {"cc", "gcc", "clang", "clang-22"})
    if (auto path = llvm::sys::findProgramByName(name))
      return std::vector{*path};
  return cannotLink("there is no C compiler; install one, or name it in CC");
}

static Result<std::string> findRuntimeFolder() {
  Dl_info library = {};
  llvm::SmallString<128> path;
  if (!dladdr(reinterpret_cast<void *>(&sluice_abi_version), &library) ||
      fs::real_path(library.dli_fname, path))
    return cannotLink("libsluice_runtime was not found");
  return llvm::sys::path::parent_path(path).str();
}

Result<std::string> sluice::linkSharedLibrary(StringRef object,
                                              StringRef soname) {
  SLUICE_TRY_ASSIGN(std::vector<std::string> command, findCompiler());
  SLUICE_TRY_ASSIGN(std::string runtime, findRuntimeFolder());

  llvm::SmallString<128> folder;
  if (std::error_code error = fs::createUniqueDirectory("sluice-link", folder))
    return cannotLink("no temporary folder could be made: ", error.message());
  llvm::scope_exit remove(
      [&] { std::ignore = fs::remove_directories(folder); });
  std::string input = (folder + "/program.o").str();
  std::string output = (folder + "/program.so").str();
  std::string log = (folder + "/log").str();
  Outputs files("");
  SLUICE_TRY(files.addFile(input, object));
  SLUICE_TRY(files.commit());

  llvm::SmallVector<StringRef> arguments(command.begin(), command.end());
  // Binding is left lazy: a runtime that is too old to have some entry point
  // must still load the library, to say what is wrong. -lm brings libmvec.
  arguments.append({"-shared", "-o", output, input,
                    "-Wl,--as-needed,-z,defs,-z,lazy", "-L", runtime,
                    "-lsluice_runtime", "-lm",
                    "-Wl,--enable-new-dtags,-rpath,$ORIGIN"});
  for (StringRef option :
       std::initializer_list<StringRef>{"-rpath", runtime, "-soname", soname})
    arguments.append({"-Xlinker", option});

  std::string error;
  if (llvm::sys::ExecuteAndWait(arguments.front(), arguments, std::nullopt,
                                {StringRef(), log, log}, /*SecondsToWait=*/0,
                                /*MemoryLimit=*/0, &error) != 0) {
    if (auto text = readFile(log); text.ok())
      error += (*text)->getBuffer().rtrim();
    return cannotLink("'", command.front(), "' failed",
                      error.empty() ? "" : ":\n", error);
  }
  SLUICE_TRY_ASSIGN(auto library, readFile(output));
  return library->getBuffer().str();
}
