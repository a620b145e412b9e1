//===- DriverKernel.h - A loaded PTX or AMD kernel ------------------------===//

#ifndef SLUICE_LIB_RUNTIME_BACKENDS_DRIVER_DRIVERKERNEL_H
#define SLUICE_LIB_RUNTIME_BACKENDS_DRIVER_DRIVERKERNEL_H

#include "Backends/Driver/DriverStream.h"

namespace sluice::runtime::driver {

/// Holds a share of its module. Any number of threads may launch it at once.
class DriverKernel {
public:
  /// `kernel` must outlive the result.
  static Result<std::unique_ptr<DriverKernel>> load(Context &context,
                                                    const SluiceKernel &kernel);
  DriverKernel(const DriverKernel &) = delete;
  DriverKernel &operator=(const DriverKernel &) = delete;
  ~DriverKernel();

  Status launch(DriverStream &stream, SluiceTicket ticket,
                const SluiceLaunch &launch) const;

private:
  DriverKernel(Context &context, const SluiceKernel &kernel)
      : context(context), code(kernel.code),
        interface(*kernel.deviceInterface) {}

  Status checkLaunch(const SluiceLaunch &launch) const;

  Context &context;
  const void *const code;
  const SluiceDeviceInterface &interface;
  void *function = nullptr;
  /// In a block. It depends on the registers that the kernel uses.
  int maxThreads = 0;
};

} // namespace sluice::runtime::driver

#endif // SLUICE_LIB_RUNTIME_BACKENDS_DRIVER_DRIVERKERNEL_H
