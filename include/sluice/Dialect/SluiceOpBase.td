//===- SluiceOpBase.td - What all ops share -------------------------------===//

#ifndef SLUICE_DIALECT_SLUICEOPBASE_TD
#define SLUICE_DIALECT_SLUICEOPBASE_TD

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "sluice/Dialect/SluiceAttrs.td"
include "sluice/Dialect/SluiceTypes.td"

def Sluice_RuntimeResource : Resource<"::sluice::RuntimeResource">;
def Sluice_FailureResource : Resource<"::sluice::FailureResource">;

// Depends on the state of the runtime, and may be dropped if unused.
def Sluice_ReadsRuntime : MemoryEffects<[MemRead<Sluice_RuntimeResource>]>;

// The same, but is kept for the failure that it may report.
def Sluice_ChecksRuntime : MemoryEffects<[
  MemRead<Sluice_RuntimeResource>, MemWrite<Sluice_FailureResource>]>;

def Sluice_UpdatesRuntime : MemoryEffects<[
  MemRead<Sluice_RuntimeResource>, MemWrite<Sluice_RuntimeResource>]>;

// Lets the host see that work has finished, so the reads and writes of all
// earlier work take effect here as far as host code can tell.
def Sluice_ObservesWork : MemoryEffects<[
  MemRead<Sluice_RuntimeResource>, MemWrite<Sluice_RuntimeResource>,
  MemRead<DefaultResource>, MemWrite<DefaultResource>]>;

def Sluice_HostOnly : NativeOpTrait<"HostOnly"> {
  let cppNamespace = "::sluice";
}

class Sluice_Op<string mnemonic, list<Trait> traits = []>
    : Op<Sluice_Dialect, mnemonic, traits>;

class Sluice_HostOp<string mnemonic, list<Trait> traits = []>
    : Sluice_Op<mnemonic, !listconcat(traits, [Sluice_HostOnly])>;

// The end of the format of an op that has only `types`, none of which needs to
// be written.
class Sluice_Implied<list<Type> types> {
  string format = " attr-dict `` custom<ImpliedTypes>(\"{" #
      !interleave(!foreach(type, types, type.builderCall), ", ") # "}\")";
}

#endif // SLUICE_DIALECT_SLUICEOPBASE_TD
