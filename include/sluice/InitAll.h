//===- InitAll.h - Registration for tools ---------------------------------===//

#ifndef SLUICE_INITALL_H
#define SLUICE_INITALL_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace sluice {

/// Adds the sluice dialect, and every upstream dialect and extension.
void registerAllDialects(mlir::DialectRegistry &registry);

/// Adds Sluice's own passes and pipelines to MLIR's global registry, so that
/// they can be named in text. Call it once, before starting other threads.
void registerAllPasses();

} // namespace sluice

#endif // SLUICE_INITALL_H
