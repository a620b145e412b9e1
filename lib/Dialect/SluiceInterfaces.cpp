//===- SluiceInterfaces.cpp - Inlining and bytecode versions --------------===//

#include "sluice/Dialect/SluiceOps.h"

#include "mlir/Bytecode/BytecodeImplementation.h"
#include "mlir/Transforms/InliningUtils.h"

using namespace mlir;
using namespace sluice;

namespace {
struct SluiceInliner : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  bool isLegalToInline(Region *, Region *, bool, IRMapping &) const final {
    return true;
  }

  bool isLegalToInline(Operation *op, Region *destination, bool,
                       IRMapping &) const final {
    return !op->hasTrait<HostOnly>() || !getEnclosingDeviceCode(destination);
  }
};

/// Raise this with any change to an op's operands or properties, and keep
/// reading the earlier versions: stored programs must always open.
constexpr uint64_t kBytecodeVersion = 1;

struct SluiceVersion : DialectVersion {
  explicit SluiceVersion(uint64_t number) : number(number) {}
  uint64_t number;
};

/// Types and attributes are stored as their text, which is already stable.
struct SluiceBytecode : BytecodeDialectInterface {
  explicit SluiceBytecode(Dialect *dialect)
      : BytecodeDialectInterface(dialect) {}

  void writeVersion(DialectBytecodeWriter &writer) const final {
    writer.writeVarInt(kBytecodeVersion);
  }

  std::unique_ptr<DialectVersion>
  readVersion(DialectBytecodeReader &reader) const final {
    uint64_t number = 0;
    if (failed(reader.readVarInt(number)))
      return nullptr;
    if (number > kBytecodeVersion) {
      reader.emitError("the bytecode has version ")
          << number << " of the sluice dialect, but this release reads up to "
          << kBytecodeVersion;
      return nullptr;
    }
    return std::make_unique<SluiceVersion>(number);
  }
};
} // namespace

void SluiceDialect::registerInterfaces() {
  addInterfaces<SluiceInliner, SluiceBytecode>();
}
