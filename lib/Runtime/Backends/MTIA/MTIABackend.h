//===- MTIABackend.h - MTIA, through a vendor's library -------------------===//

#ifndef SLUICE_LIB_RUNTIME_BACKENDS_MTIA_MTIABACKEND_H
#define SLUICE_LIB_RUNTIME_BACKENDS_MTIA_MTIABACKEND_H

#include "sluice-c/Backend.h"
#include "sluice/Support/Status.h"

namespace sluice::runtime::mtia {

/// The table of the library that was chosen, or why there is none. From now on
/// the choice cannot change.
Result<SluiceBackend> bindLibrary();

} // namespace sluice::runtime::mtia

#endif // SLUICE_LIB_RUNTIME_BACKENDS_MTIA_MTIABACKEND_H
