//===- Numbers.cpp - The values of integer ops ----------------------------===//

#include "sluice/Analysis/Evaluator.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Index/IR/IndexDialect.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace sluice;

using MaybeLinear = std::optional<Linear>;

bool sluice::isNumber(Type type) {
  return type.isIndex() ||
         (type.isSignlessInteger() && type.getIntOrFloatBitWidth() <= 64);
}

/// A condition is 0 or 1, and all other numbers are signed.
static int64_t toNumber(const APInt &value) {
  return value.getBitWidth() == 1 ? value.getZExtValue() : value.getSExtValue();
}

Linear Scope::getNumber(OpFoldResult number) {
  if (auto value = dyn_cast<Value>(number))
    return get(value).number;
  return toNumber(cast<IntegerAttr>(cast<Attribute>(number)).getValue());
}

/// Lets an op whose operands are all constant fold, which gets every width,
/// sign and overflow right.
static MaybeLinear fold(OpResult result, Scope &scope) {
  Operation *op = result.getOwner();
  SmallVector<Attribute, 3> operands;
  for (Value operand : op->getOperands()) {
    if (!isNumber(operand.getType()) || !scope.get(operand).number.isConstant())
      return std::nullopt;
    operands.push_back(IntegerAttr::get(operand.getType(),
                                        scope.get(operand).number.constant));
  }
  // Folding may rewrite an op in place.
  OwningOpRef<Operation *> copy(op->clone());
  SmallVector<OpFoldResult, 1> folded;
  if (failed(copy.get()->fold(operands, folded)) || folded.empty())
    return std::nullopt;
  OpFoldResult value = folded[result.getResultNumber()];
  if (auto constant = dyn_cast<Attribute>(value))
    if (!isa<IntegerAttr>(constant))
      return std::nullopt;
  return scope.getNumber(value);
}

static MaybeLinear compare(StringRef predicate, const Linear &a,
                           const Linear &b, Symbols &symbols) {
  auto isAddress = [&](const Linear &x) {
    return x.getSymbol() && symbols[*x.getSymbol()].kind == Symbol::Address;
  };
  if (predicate == "eq" || predicate == "ne") {
    Linear isEqual =
        isAddress(a) && isAddress(b) ? Linear(a == b) : symbols.isZero(a - b);
    return predicate == "eq" ? isEqual : 1 - isEqual;
  }
  // An unsigned comparison is taken to be of numbers that are not negative.
  if (predicate.starts_with("u") &&
      (symbols.getRange(a).high < 0 || symbols.getRange(b).high < 0))
    return std::nullopt;
  Linear excess = predicate[1] == 'g' ? a - b : b - a;
  return symbols.isNonNegative(excess - predicate.ends_with("t"));
}

static MaybeLinear evaluateCondition(Operation *op, const Linear &a,
                                     const Linear &b, Symbols &symbols) {
  if (auto cmp = dyn_cast<arith::CmpIOp>(op))
    return compare(stringifyEnum(cmp.getPredicate()), a, b, symbols);
  if (auto cmp = dyn_cast<index::CmpOp>(op))
    return compare(stringifyEnum(cmp.getPred()), a, b, symbols);
  if (isa<arith::AndIOp>(op))
    return symbols.both(a, b);
  if (isa<arith::OrIOp>(op))
    return 1 - symbols.both(1 - a, 1 - b);
  if (isa<arith::XOrIOp>(op))
    return 1 - symbols.isZero(a - b);
  return std::nullopt;
}

/// Dividends are taken not to be negative.
static MaybeLinear evaluateBinary(Operation *op, const Linear &a,
                                  const Linear &b, Symbols &symbols) {
  if (isa<arith::AddIOp, index::AddOp>(op))
    return a + b;
  if (isa<arith::SubIOp, index::SubOp>(op))
    return a - b;
  if (isa<arith::MulIOp, index::MulOp>(op))
    return symbols.multiply(a, b);
  if (isa<arith::MinSIOp, arith::MinUIOp, index::MinSOp, index::MinUOp>(op))
    return symbols.minimum(a, b);
  if (isa<arith::MaxSIOp, arith::MaxUIOp, index::MaxSOp, index::MaxUOp>(op))
    return symbols.maximum(a, b);

  int64_t c = b.getConstant().value_or(-1);
  if (c <= 0 || c == INT64_MAX)
    return std::nullopt;
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::FloorDivSIOp, index::DivSOp,
          index::DivUOp, index::FloorDivSOp>(op))
    return symbols.floorDivide(a, c);
  if (isa<arith::CeilDivSIOp, arith::CeilDivUIOp, index::CeilDivSOp,
          index::CeilDivUOp>(op))
    return symbols.floorDivide(a + (c - 1), c);
  if (isa<arith::RemSIOp, arith::RemUIOp, index::RemSOp, index::RemUOp>(op))
    return symbols.modulo(a, c);
  if (isa<arith::AndIOp, index::AndOp>(op) && llvm::isMask_64(c))
    return symbols.modulo(a, c + 1);
  if (isa<arith::XOrIOp, index::XOrOp>(op) && c == 1)
    return a + 1 - symbols.modulo(a, 2) * 2;
  if (isa<arith::ShLIOp, index::ShlOp>(op) && c < 63)
    return a * (int64_t(1) << c);
  if (isa<arith::ShRSIOp, arith::ShRUIOp, index::ShrSOp, index::ShrUOp>(op) &&
      c < 63)
    return symbols.floorDivide(a, int64_t(1) << c);
  return std::nullopt;
}

static Linear evaluateAffine(AffineExpr expr, ArrayRef<Linear> operands,
                             unsigned numDims, Symbols &symbols) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return operands[dim.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return operands[numDims + symbol.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Linear a = evaluateAffine(binary.getLHS(), operands, numDims, symbols);
  Linear b = evaluateAffine(binary.getRHS(), operands, numDims, symbols);
  if (expr.getKind() == AffineExprKind::Add)
    return a + b;
  if (expr.getKind() == AffineExprKind::Mul)
    return symbols.multiply(a, b);
  if (b.getConstant().value_or(0) <= 0)
    return symbols.create(Symbol::Input);
  if (expr.getKind() == AffineExprKind::Mod)
    return symbols.modulo(a, b.constant);
  bool roundsUp = expr.getKind() == AffineExprKind::CeilDiv;
  return symbols.floorDivide(roundsUp ? a + b - 1 : a, b.constant);
}

SmallVector<Linear> Evaluator::evaluate(AffineMap map,
                                        ArrayRef<Linear> operands) {
  return llvm::to_vector(llvm::map_range(map.getResults(), [&](AffineExpr e) {
    return evaluateAffine(e, operands, map.getNumDims(), symbols);
  }));
}

SmallVector<Linear> Evaluator::evaluate(AffineMap map, ValueRange operands,
                                        Scope &scope) {
  return evaluate(map, llvm::map_to_vector(operands, [&](Value operand) {
                    return scope.getNumber(operand);
                  }));
}

/// One of the offset, sizes and strides of a view, in elements.
static MaybeLinear getMetadata(const View &view, size_t position,
                               Symbols &symbols) {
  size_t rank = view.sizes.size();
  if (!view.isKnown)
    return std::nullopt;
  if (position >= 1 && position <= rank)
    return view.sizes[position - 1];
  if (!view.buffer->hasTrueLayout)
    return std::nullopt;
  return symbols.floorDivide(position == 0 ? view.offset
                                           : view.strides[position - 1 - rank],
                             view.elementSize);
}

SmallVector<const Buffer *>
Evaluator::findAddressed(const Linear &number) const {
  SmallVector<const Buffer *> found;
  for (const auto &[buffer, address] : addresses) {
    const Symbol *wanted = &symbols[address.terms.front().first];
    if (symbols.dependsOn(
            number, [&](const Symbol &symbol) { return &symbol == wanted; }))
      found.push_back(buffer);
  }
  return found;
}

MaybeLinear Evaluator::evaluateNumber(OpResult result, Scope &scope) {
  Operation *op = result.getOwner();
  if (APInt value; matchPattern(result, m_ConstantInt(&value)))
    return toNumber(value);
  if (auto dim = dyn_cast<memref::DimOp>(op)) {
    const View &view = scope.getView(dim.getSource());
    uint64_t axis = scope.getNumber(dim.getIndex()).getConstant().value_or(-1);
    return axis < view.sizes.size() ? MaybeLinear(view.sizes[axis])
                                    : std::nullopt;
  }
  if (isa<memref::ExtractStridedMetadataOp>(op))
    return getMetadata(scope.getView(op->getOperand(0)),
                       result.getResultNumber() - 1, symbols);
  if (isa<memref::ExtractAlignedPointerAsIndexOp>(op)) {
    const Buffer *buffer = scope.getView(op->getOperand(0)).buffer;
    if (buffer->isAmbiguous)
      return std::nullopt;
    if (!addresses.contains(buffer))
      addresses[buffer] = symbols.create(Symbol::Address);
    return addresses[buffer];
  }
  if (isa<affine::AffineApplyOp, affine::AffineMinOp, affine::AffineMaxOp>(
          op)) {
    AffineMap map = op->getAttrOfType<AffineMapAttr>("map").getValue();
    MaybeLinear extreme;
    for (const Linear &x : evaluate(map, op->getOperands(), scope))
      extreme = !extreme                       ? x
                : isa<affine::AffineMinOp>(op) ? symbols.minimum(*extreme, x)
                                               : symbols.maximum(*extreme, x);
    return extreme;
  }

  if (!isa_and_present<arith::ArithDialect, index::IndexDialect>(
          op->getDialect()) ||
      op->getNumOperands() == 0 ||
      !llvm::all_of(op->getOperandTypes(), isNumber))
    return std::nullopt;
  if (MaybeLinear folded = fold(result, scope))
    return folded;
  // Narrow integers wrap too readily to be reasoned about.
  auto isWide = [](Type type) {
    return type.isIndex() || type.getIntOrFloatBitWidth() >= 32;
  };
  Type type = result.getType(), operandType = op->getOperand(0).getType();
  Linear a = scope.getNumber(op->getOperand(0));
  if (op->getNumOperands() == 1) {
    bool isUnsigned = isa<arith::ExtUIOp, arith::IndexCastUIOp>(op);
    bool keepsValue =
        isWide(type) && isa<CastOpInterface>(op) &&
        (isWide(operandType) || (isUnsigned && operandType.isInteger(1)));
    return keepsValue ? MaybeLinear(a) : std::nullopt;
  }
  Linear b = scope.getNumber(op->getOperand(1));
  bool isOrder =
      isa<arith::CmpIOp>(op) && !isWide(operandType) &&
      cast<arith::CmpIOp>(op).getPredicate() > arith::CmpIPredicate::ne;
  if (type.isInteger(1) && !isOrder)
    return evaluateCondition(op, a, b, symbols);
  return isWide(type) ? evaluateBinary(op, a, b, symbols) : std::nullopt;
}

const Known *Evaluator::evaluate(OpResult result, Scope &scope) {
  if (auto select = dyn_cast<arith::SelectOp>(result.getOwner());
      select && isNumber(select.getCondition().getType())) {
    Linear condition = scope.getNumber(select.getCondition());
    if (!condition.isConstant())
      return nullptr;
    return &scope.get(condition.constant ? select.getTrueValue()
                                         : select.getFalseValue());
  }
  if (isa<BaseMemRefType>(result.getType()))
    return evaluateView(result, scope);
  if (isNumber(result.getType()))
    if (MaybeLinear number = evaluateNumber(result, scope))
      return keep(Known{std::move(*number)});
  return nullptr;
}
