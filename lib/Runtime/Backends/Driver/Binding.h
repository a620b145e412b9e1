//===- Binding.h - From Calls.def to a vendor's types ---------------------===//

#ifndef SLUICE_LIB_RUNTIME_BACKENDS_DRIVER_BINDING_H
#define SLUICE_LIB_RUNTIME_BACKENDS_DRIVER_BINDING_H

#include "Backends/Driver/Driver.h"

#include <bit>
#include <type_traits>

namespace sluice::runtime::driver {

/// Gives an argument of Calls.def the type that the vendor's header has for it,
/// and refuses to compile if the two differ in size.
template <typename To, typename From>
To convert(From value) {
  static_assert(sizeof(To) == sizeof(From));
  if constexpr (std::is_pointer_v<To> && std::is_pointer_v<From>) {
    using Pointee = std::remove_pointer_t<From>;
    if constexpr (!std::is_void_v<Pointee>)
      static_assert(sizeof(std::remove_pointer_t<To>) == sizeof(Pointee));
  }
  // NOLINTNEXTLINE(bugprone-bitwise-pointer-cast): handles are opaque.
  return std::bit_cast<To>(value);
}

template <typename Return, typename... Parameters, typename... Arguments>
Return convertAndCall(Return (*function)(Parameters...),
                      Arguments... arguments) {
  return function(convert<Parameters>(arguments)...);
}

/// Points `call` at the vendor's function in the variable `Symbol`, with
/// `Finish` applied to its result.
template <auto &Symbol, auto Finish, typename... Arguments>
void bind(Code (*&call)(Arguments...)) {
  call = [](Arguments... arguments) -> Code {
    return Finish(convertAndCall(Symbol, arguments...));
  };
}

} // namespace sluice::runtime::driver

#endif // SLUICE_LIB_RUNTIME_BACKENDS_DRIVER_BINDING_H
