// A wait for a device's current stream becomes one for the whole device, which
// shows the failures of its other streams at that point.

include "mlir/IR/PatternBase.td"
include "sluice/Dialect/SluiceOps.td"

def : Pat<(Sluice_StreamSynchronizeOp (Sluice_StreamCurrentOp $device)),
          (Sluice_DeviceSynchronizeOp $device)>;
