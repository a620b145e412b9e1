//===- SluiceAttrs.cpp - Attributes ---------------------------------------===//

#include "sluice/Dialect/SluiceAttrs.h"
#include "sluice/Dialect/SluiceDialect.h"
#include "sluice/Support/DeviceString.h"
#include "sluice/Support/Priority.h"

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace sluice;

#define GET_ATTRDEF_CLASSES
#include "sluice/Dialect/SluiceAttrs.cpp.inc"

void SluiceDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "sluice/Dialect/SluiceAttrs.cpp.inc"
      >();
}

bool sluice::isDeviceMemory(Type type) {
  auto memref = dyn_cast<BaseMemRefType>(type);
  return memref && isa_and_present<DeviceMemoryAttr>(memref.getMemorySpace());
}

template <typename Attr>
static Attribute parseInBrackets(AsmParser &parser) {
  if (parser.parseLess())
    return {};
  Attr attr = Attr::parseValue(parser);
  return attr && succeeded(parser.parseGreater()) ? attr : Attr();
}

template <typename Attr>
static void printInBrackets(AsmPrinter &printer, Attr attr) {
  printer << '<';
  attr.printValue(printer);
  printer << '>';
}

//===----------------------------------------------------------------------===//
// DeviceAttr
//===----------------------------------------------------------------------===//

LogicalResult DeviceAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 StringRef value) {
  Result<DeviceString> device = DeviceString::parse(value);
  if (!device.ok())
    return emitError() << device.status().message();
  if (device->str() != value)
    return emitError() << "device '" << value << "' must be spelled '"
                       << device->str() << "'";
  return success();
}

DeviceAttr DeviceAttr::parseValue(AsmParser &parser) {
  SMLoc loc = parser.getCurrentLocation();
  std::string text;
  if (parser.parseString(&text))
    return {};
  if (Result<DeviceString> device = DeviceString::parse(text); device.ok())
    text = device->str();
  return parser.getChecked<DeviceAttr>(loc, parser.getContext(),
                                       StringRef(text));
}

void DeviceAttr::printValue(AsmPrinter &printer) const {
  printer.printString(getValue());
}

Attribute DeviceAttr::parse(AsmParser &parser, Type) {
  return parseInBrackets<DeviceAttr>(parser);
}

void DeviceAttr::print(AsmPrinter &printer) const {
  printInBrackets(printer, *this);
}

//===----------------------------------------------------------------------===//
// PriorityAttr
//===----------------------------------------------------------------------===//

LogicalResult PriorityAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                   int64_t value, bool named) {
  if (named && value != kDefaultPriority && value != kHighPriority)
    return emitError() << "priority " << value << " has no name";
  return success();
}

bool PriorityAttr::isHigh() const {
  return getNamed() && getValue() == kHighPriority;
}

PriorityAttr PriorityAttr::parseValue(AsmParser &parser) {
  MLIRContext *context = parser.getContext();
  if (succeeded(parser.parseOptionalKeyword("default")))
    return get(context, kDefaultPriority, /*named=*/true);
  if (succeeded(parser.parseOptionalKeyword("high")))
    return get(context, kHighPriority, /*named=*/true);

  SMLoc loc = parser.getCurrentLocation();
  APInt value;
  OptionalParseResult parsed = parser.parseOptionalDecimalInteger(value);
  if (!parsed.has_value())
    parser.emitError(loc, "a priority is an integer, 'default' or 'high'");
  else if (succeeded(*parsed) && value.isSignedIntN(64))
    return get(context, value.getSExtValue());
  else if (succeeded(*parsed))
    parser.emitError(loc, "the priority does not fit in 64 bits");
  return {};
}

void PriorityAttr::printValue(AsmPrinter &printer) const {
  if (getNamed())
    printer << (isHigh() ? "high" : "default");
  else
    printer << getValue();
}

Attribute PriorityAttr::parse(AsmParser &parser, Type) {
  return parseInBrackets<PriorityAttr>(parser);
}

void PriorityAttr::print(AsmPrinter &printer) const {
  printInBrackets(printer, *this);
}
