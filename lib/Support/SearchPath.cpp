//===- SearchPath.cpp - Searches that skip the working folder -------------===//

#include "sluice/Support/SearchPath.h"
#include "sluice/Support/Strings.h"

#include <algorithm>
#include <dlfcn.h>
#include <span>
#include <unistd.h>

using namespace sluice;

bool sluice::isWorkingFolder(std::string_view entry) {
  return !entry.starts_with('/') &&
         std::ranges::all_of(split(entry, '/'),
                             [](std::string_view part) { return part == "."; });
}

/// The folders that a dlopen from here searches, in order. They were fixed as
/// the process started, so the environment may no longer tell.
static std::vector<std::string> getLoaderFolders() {
  Dl_info symbol;
  void *self = nullptr;
  Dl_serinfo sizes;
  if (!dladdr1(reinterpret_cast<void *>(&getLoaderFolders), &symbol, &self,
               RTLD_DL_LINKMAP) ||
      dlinfo(self, RTLD_DI_SERINFOSIZE, &sizes) != 0)
    return {};
  std::vector<Dl_serinfo> storage(sizes.dls_size / sizeof(sizes) + 1, sizes);
  std::vector<std::string> folders;
  if (dlinfo(self, RTLD_DI_SERINFO, storage.data()) == 0)
    for (Dl_serpath path : std::span(&storage[0].dls_serpath[0], sizes.dls_cnt))
      folders.emplace_back(path.dls_name);
  return folders;
}

static bool exists(const std::string &path) {
  return access(path.c_str(), F_OK) == 0;
}

/// The subfolders that the loader tries first, in the order in which they nest.
static constexpr const char *kVariants[] = {
    "glibc-hwcaps", "x86-64-v2", "x86-64-v3", "x86-64-v4",
    "tls",          "haswell",   "xeon_phi",  "x86_64",
    "avx512_1",     "x86_64",    "aarch64",   "atomics"};

static bool mayFind(const std::string &folder, const char *name,
                    std::span<const char *const> variants = kVariants) {
  for (size_t i = 0; i < variants.size(); ++i)
    if (std::string inner = concat(folder, '/', variants[i]);
        exists(inner) && mayFind(inner, name, variants.subspan(i + 1)))
      return true;
  return exists(concat(folder, '/', name));
}

Result<void *> sluice::openSystemLibrary(const char *name, int binding) {
  if (void *handle = dlopen(name, binding | RTLD_NOLOAD))
    return handle;

  // Only the loader can read its cache, so it does the search if that is safe.
  std::string path = name;
  std::vector<std::string> folders = getLoaderFolders();
  if (std::erase_if(folders, isWorkingFolder) != 0 && mayFind(".", name)) {
    auto folder = std::ranges::find_if(folders, [&](const std::string &folder) {
      return exists(concat(folder, '/', name));
    });
    if (folder == folders.end())
      return Status(StatusCode::Unavailable,
                    concat(name, " is not taken from the working folder; give "
                                 "LD_LIBRARY_PATH the full path of its folder, "
                                 "in place of an empty entry or '.'"));
    path = concat(*folder, '/', name);
  }
  if (void *handle = dlopen(path.c_str(), binding | RTLD_LOCAL))
    return handle;
  return Status(StatusCode::Unavailable, dlerror());
}
