//===- VectorMemory.cpp - Loads and stores of whole vectors ---------------===//

#include "CPU/VectorMemory.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace sluice;
using namespace sluice::cpu;

/// The type in which an element moves. Narrow floats move as their bits, since
/// few processors have masked loads of them.
static Type getStorageType(Type elementType) {
  if (elementType.isF32() || elementType.isF64())
    return elementType;
  return IntegerType::get(elementType.getContext(),
                          8 * getStorageBytes(elementType));
}

//===----------------------------------------------------------------------===//
// Lanes
//===----------------------------------------------------------------------===//

static Value getIota(ImplicitLocOpBuilder &builder, int64_t count,
                     Type element) {
  SmallVector<Attribute> values;
  for (int64_t lane : llvm::seq(count))
    values.push_back(builder.getIntegerAttr(element, lane));
  return arith::ConstantOp::create(
      builder, DenseElementsAttr::get(VectorType::get(count, element), values));
}

Lanes Lanes::getFirst(ImplicitLocOpBuilder &builder, int64_t count,
                      const Index &active) {
  Lanes lanes{count, nullptr};
  Type type = builder.getI32Type();
  Value iota = getIota(builder, count, type);
  Value bound = builder.createOrFold<arith::IndexCastOp>(
      type, min(active, count).materialize(builder));
  lanes.mask = builder.createOrFold<arith::CmpIOp>(
      arith::CmpIPredicate::slt, iota, lanes.broadcast(builder, bound));
  return lanes;
}

Type Lanes::getType(Type element) const {
  return count == 1 ? element : VectorType::get(count, element);
}

Value Lanes::broadcast(ImplicitLocOpBuilder &builder, Value value) const {
  if (count == 1 || isa<VectorType>(value.getType()))
    return value;
  return builder.createOrFold<vector::BroadcastOp>(getType(value.getType()),
                                                   value);
}

Value Lanes::getRamp(ImplicitLocOpBuilder &builder, const Index &step) const {
  Value iota = getIota(builder, count, builder.getIndexType());
  return builder.createOrFold<arith::MulIOp>(
      iota, broadcast(builder, step.materialize(builder)));
}

//===----------------------------------------------------------------------===//
// Pointer
//===----------------------------------------------------------------------===//

Pointer Pointer::getBase(ImplicitLocOpBuilder &builder, Value memref) {
  Value index = memref::ExtractAlignedPointerAsIndexOp::create(builder, memref);
  Value bits = arith::IndexCastOp::create(builder, builder.getI64Type(), index);
  Value address = LLVM::IntToPtrOp::create(
      builder, builder.getType<LLVM::LLVMPointerType>(), bits);
  return {builder, address, getElementTypeOrSelf(memref)};
}

Pointer Pointer::allocate(ImplicitLocOpBuilder &builder, Type elementType,
                          int64_t count) {
  Value size = arith::ConstantIntOp::create(builder, count, 64);
  Value address = LLVM::AllocaOp::create(
      builder, builder.getType<LLVM::LLVMPointerType>(),
      getStorageType(elementType), size, kCacheLineBytes);
  return {builder, address, elementType};
}

/// The address `distance` elements on, or one for each lane of a vector.
Value Pointer::advance(Value distance) const {
  Lanes lanes;
  if (auto vector = dyn_cast<VectorType>(distance.getType()))
    lanes.count = vector.getNumElements();
  if (getElementTypeOrSelf(distance).isIndex())
    distance = builder->createOrFold<arith::IndexCastOp>(
        lanes.getType(builder->getI64Type()), distance);
  return LLVM::GEPOp::create(*builder, lanes.getType(address.getType()),
                             getStorageType(elementType), address, distance);
}

Pointer Pointer::operator+(const Index &elements) const {
  if (elements.is(0))
    return *this;
  return {*builder, advance(elements.materialize(*builder)), elementType};
}

void Pointer::prefetch() const {
  // For reading data, into the level-2 cache.
  LLVM::Prefetch::create(*builder, address, /*rw=*/0, /*hint=*/2, /*cache=*/1);
}

Value Pointer::getMask(const Lanes &lanes) const {
  if (lanes.mask)
    return lanes.mask;
  return lanes.broadcast(*builder,
                         arith::ConstantIntOp::create(*builder, 1, 1));
}

Value Pointer::isUnit(const Index &stride) const {
  return arith::CmpIOp::create(*builder, arith::CmpIPredicate::eq,
                               stride.materialize(*builder),
                               Index(1).materialize(*builder));
}

Value Pointer::fromStorage(Value stored, const Lanes &lanes) const {
  Type type = lanes.getType(elementType);
  if (stored.getType() == type)
    return stored;
  if (elementType.isIndex())
    return arith::IndexCastOp::create(*builder, type, stored);
  if (elementType.isInteger(1))
    return arith::TruncIOp::create(*builder, type, stored);
  return arith::BitcastOp::create(*builder, type, stored);
}

Value Pointer::toStorage(Value value, const Lanes &lanes) const {
  Type type = lanes.getType(getStorageType(elementType));
  if (value.getType() == type)
    return value;
  if (elementType.isIndex())
    return arith::IndexCastOp::create(*builder, type, value);
  if (elementType.isInteger(1))
    return arith::ExtUIOp::create(*builder, type, value);
  return arith::BitcastOp::create(*builder, type, value);
}

Value Pointer::gather(const Lanes &lanes, Value distances) const {
  Type type = lanes.getType(getStorageType(elementType));
  Value zero = arith::ConstantOp::create(*builder, builder->getZeroAttr(type));
  Value addresses = advance(distances);
  return fromStorage(LLVM::masked_gather::create(*builder, type, addresses,
                                                 getMask(lanes), zero,
                                                 getStorageBytes(elementType)),
                     lanes);
}

Value Pointer::load(const Lanes &lanes, const Stride &stride) const {
  if (lanes.count != 1 && stride.elements.is(0))
    return load({}, stride);
  if (lanes.count == 1 || stride.elements.is(1)) {
    Type type = lanes.getType(getStorageType(elementType));
    unsigned alignment = getStorageBytes(elementType);
    if (!lanes.mask)
      return fromStorage(
          LLVM::LoadOp::create(*builder, type, address, alignment), lanes);
    Value zero =
        arith::ConstantOp::create(*builder, builder->getZeroAttr(type));
    return fromStorage(LLVM::MaskedLoadOp::create(*builder, type, address,
                                                  lanes.mask, zero, alignment),
                       lanes);
  }
  if (!stride.isLikelyUnit())
    return gather(lanes, lanes.getRamp(*builder, stride.elements));

  auto loadWith = [&](const Index &elements) {
    return [&, elements](OpBuilder &, Location) {
      scf::YieldOp::create(*builder, load(lanes, {elements}));
    };
  };
  return scf::IfOp::create(*builder, isUnit(stride.elements), loadWith(1),
                           loadWith(stride.elements))
      .getResult(0);
}

void Pointer::store(Value value, const Lanes &lanes,
                    const Stride &stride) const {
  bool isContiguous = lanes.count == 1 || stride.elements.is(1);
  if (!isContiguous && stride.isLikelyUnit()) {
    auto storeWith = [&](const Index &elements) {
      return [&, elements](OpBuilder &, Location) {
        store(value, lanes, {elements});
        scf::YieldOp::create(*builder);
      };
    };
    scf::IfOp::create(*builder, isUnit(stride.elements), storeWith(1),
                      storeWith(stride.elements));
    return;
  }

  Value stored = toStorage(lanes.broadcast(*builder, value), lanes);
  unsigned alignment = getStorageBytes(elementType);
  if (!isContiguous) {
    Value addresses = advance(lanes.getRamp(*builder, stride.elements));
    LLVM::masked_scatter::create(*builder, stored, addresses, getMask(lanes),
                                 alignment);
  } else if (lanes.mask) {
    LLVM::MaskedStoreOp::create(*builder, stored, address, lanes.mask,
                                alignment);
  } else {
    LLVM::StoreOp::create(*builder, stored, address, alignment);
  }
}
