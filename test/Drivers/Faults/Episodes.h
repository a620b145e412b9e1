//===- Episodes.h - Work that reaches every driver call -------------------===//

#ifndef SLUICE_TEST_DRIVERS_FAULTS_EPISODES_H
#define SLUICE_TEST_DRIVERS_FAULTS_EPISODES_H

#include "Faults/Stage.h"

namespace sluice::runtime {

/// A short piece of an application. It returns at its first failure, and
/// otherwise checks its results.
struct Episode {
  const char *name;
  Status (*run)(Stage &);
  /// Matches the functions whose failure may go unreported here, because the
  /// runtime has another way to the same result.
  std::string absorbed;
};

std::span<const Episode> getEpisodes();

} // namespace sluice::runtime

#endif // SLUICE_TEST_DRIVERS_FAULTS_EPISODES_H
