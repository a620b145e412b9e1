//===- Toolkits.h - The vendors' files that kernels come from -------------===//

#ifndef SLUICE_CONVERSION_TOOLKITS_H
#define SLUICE_CONVERSION_TOOLKITS_H

#include "sluice/Support/Status.h"

#include <vector>

namespace sluice {

/// The path of each file outside Sluice that compiling kernels for that vendor
/// may read or run, as the environment now stands, or why it was not found.
std::vector<Result<std::string>> findCUDAFiles();
std::vector<Result<std::string>> findROCmFiles();

} // namespace sluice

#endif // SLUICE_CONVERSION_TOOLKITS_H
