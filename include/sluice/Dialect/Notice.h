//===- Notice.h - Remarks that are shown unasked --------------------------===//

#ifndef SLUICE_DIALECT_NOTICE_H
#define SLUICE_DIALECT_NOTICE_H

#include "mlir/IR/Diagnostics.h"

namespace sluice {

inline constexpr llvm::StringLiteral kNoticeTag = "sluice.notice";

/// Emits a remark that the program will not do quite what it says. The JIT
/// shows other remarks, which explain optimizations, only on request.
inline mlir::InFlightDiagnostic emitNotice(mlir::Location loc) {
  mlir::InFlightDiagnostic remark = mlir::emitRemark(loc);
  remark.getUnderlyingDiagnostic()->getMetadata().emplace_back(kNoticeTag);
  return remark;
}

inline bool isNotice(mlir::Diagnostic &diagnostic) {
  return llvm::any_of(
      diagnostic.getMetadata(), [](const mlir::DiagnosticArgument &tag) {
        using Kind = mlir::DiagnosticArgument::DiagnosticArgumentKind;
        return tag.getKind() == Kind::String && tag.getAsString() == kNoticeTag;
      });
}

} // namespace sluice

#endif // SLUICE_DIALECT_NOTICE_H
