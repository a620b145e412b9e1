//===- LoadedObject.cpp - Object code, linked into this process -----------===//

#include "LoadedObject.h"
#include "HostSymbols.h"

#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"

using namespace llvm;
using namespace llvm::orc;
using namespace sluice;

namespace {
class HostSymbolGenerator : public DefinitionGenerator {
  Error tryToGenerate(LookupState &, LookupKind, JITDylib &library,
                      JITDylibLookupFlags,
                      const SymbolLookupSet &wanted) override {
    SymbolMap found;
    for (const auto &[name, flags] : wanted)
      if (void *address = findHostSymbol(*name))
        found[name] = {ExecutorAddr::fromPtr(address),
                       JITSymbolFlags::Exported};
    return found.empty() ? Error::success()
                         : library.define(absoluteSymbols(std::move(found)));
  }
};

struct Image {
  /// What the session reported, which says more than a failed lookup does.
  std::string errors;
  std::unique_ptr<LLJIT> jit;
};
} // namespace

static Expected<ExecutorAddr>
link(Image &image, std::unique_ptr<MemoryBuffer> object, StringRef symbol) {
  if (Error error = LLJITBuilder()
                        .setLinkProcessSymbolsByDefault(false)
                        .setPlatformSetUp(setUpInactivePlatform)
                        .create()
                        .moveInto(image.jit))
    return error;
  image.jit->getExecutionSession().setErrorReporter([&image](Error error) {
    image.errors += toString(std::move(error)) + "; ";
  });
  image.jit->getMainJITDylib().addGenerator(
      std::make_unique<HostSymbolGenerator>());
  if (Error error = image.jit->addObjectFile(std::move(object)))
    return error;
  return image.jit->lookup(symbol);
}

Result<std::shared_ptr<void>>
sluice::loadObject(std::unique_ptr<MemoryBuffer> object, StringRef symbol) {
  auto image = std::make_shared<Image>();
  Expected<ExecutorAddr> address = link(*image, std::move(object), symbol);
  if (!address)
    return Status(StatusCode::Unavailable,
                  "cannot link the program: " + image->errors +
                      toString(address.takeError()));
  return std::shared_ptr<void>(image, address->toPtr<void *>());
}
