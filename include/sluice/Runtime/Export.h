//===- Export.h - What the runtime library exports ------------------------===//

#ifndef SLUICE_RUNTIME_EXPORT_H
#define SLUICE_RUNTIME_EXPORT_H

/// Marks a declaration as part of libsluice_runtime's public surface.
#define SLUICE_RUNTIME_EXPORT __attribute__((visibility("default")))

#endif // SLUICE_RUNTIME_EXPORT_H
