//===- SluiceTypes.td - Handle types --------------------------------------===//

#ifndef SLUICE_DIALECT_SLUICETYPES_TD
#define SLUICE_DIALECT_SLUICETYPES_TD

include "mlir/IR/AttrTypeBase.td"
include "sluice/Dialect/SluiceDialect.td"

class Sluice_Type<string name, string typeMnemonic>
    : TypeDef<Sluice_Dialect, name> {
  let mnemonic = typeMnemonic;
}

def Sluice_DeviceType : Sluice_Type<"Device", "device"> {
  let summary = "device handle";
  let description = [{
    One device of one backend. It stays valid as long as the process runs.

    Example:

    ```mlir
    func.func private @use(!sluice.device)
    ```
  }];
}

def Sluice_StreamType : Sluice_Type<"Stream", "stream"> {
  let summary = "stream handle";
  let description = [{
    A queue of work on one device, which runs in the order it was enqueued. Two
    handles may name the same stream.

    Example:

    ```mlir
    func.func private @use(!sluice.stream)
    ```
  }];
}

def Sluice_EventType : Sluice_Type<"Event", "event"> {
  let summary = "event handle";
  let description = [{
    A marker that can be recorded at a point in a stream, any number of times,
    and waited for. An event belongs to the device of its first record.

    Example:

    ```mlir
    func.func private @use(!sluice.event)
    ```
  }];
}

#endif // SLUICE_DIALECT_SLUICETYPES_TD
