//===- Executable.cpp - A compiled function -------------------------------===//

#include "sluice/JIT/Executable.h"
#include "sluice/Runtime/Call.h"

#include "llvm/ADT/STLExtras.h"

#include <bit>

using namespace sluice;
using llvm::ArrayRef;

namespace {
/// The values on one side of a call, in the form that SluiceEntry takes: a word
/// for a scalar, and the words of MLIR's memref descriptor for anything else.
class Frame {
public:
  explicit Frame(ArrayRef<Parameter> parameters) {
    size_t total = 0;
    for (const Parameter &parameter : parameters)
      total += countWords(parameter);
    words.resize(total);
    int64_t *next = words.data();
    for (const Parameter &parameter : parameters)
      slots.push_back(std::exchange(next, next + countWords(parameter)));
  }
  Frame(const Frame &) = delete;
  Frame &operator=(const Frame &) = delete;

  void *const *getSlots() const { return slots.data(); }
  int64_t *getWords(size_t position) {
    return static_cast<int64_t *>(slots[position]);
  }

  void store(size_t position, const Parameter &parameter,
             const ArrayView &view);
  /// Reads a descriptor, and not a scalar.
  ArrayView load(size_t position, const Parameter &parameter);

private:
  /// A descriptor's sizes are followed by its strides.
  enum Field { Allocated, Aligned, Offset, Sizes };

  static size_t countWords(const Parameter &parameter) {
    return parameter.kind == Parameter::Kind::Scalar
               ? 1
               : Sizes + 2 * parameter.shape.size();
  }

  llvm::SmallVector<int64_t, 64> words;
  llvm::SmallVector<void *, 8> slots;
};
} // namespace

void Frame::store(size_t position, const Parameter &parameter,
                  const ArrayView &view) {
  int64_t *slot = getWords(position);
  auto size = int64_t(getByteSize(view.elementType));
  if (parameter.kind == Parameter::Kind::Scalar) {
    std::memcpy(slot, view.base + view.offset * size, size);
    return;
  }
  // The code assumes a declared offset, so the base moves to suit it.
  int64_t offset = parameter.layout ? parameter.layout->offset : 0;
  if (offset == kDynamic)
    offset = view.offset;
  slot[Allocated] = std::bit_cast<int64_t>(view.allocation);
  slot[Aligned] =
      std::bit_cast<int64_t>(view.base) + (view.offset - offset) * size;
  slot[Offset] = offset;
  llvm::copy(view.strides, llvm::copy(view.shape, slot + Sizes));
}

ArrayView Frame::load(size_t position, const Parameter &parameter) {
  const int64_t *slot = getWords(position);
  size_t rank = parameter.shape.size();
  ArrayView view;
  view.elementType = parameter.elementType;
  view.space = parameter.space;
  view.allocation = std::bit_cast<void *>(slot[Allocated]);
  view.base = std::bit_cast<std::byte *>(slot[Aligned]);
  view.offset = slot[Offset];
  view.shape.assign(ArrayRef(slot + Sizes, rank));
  view.strides.assign(ArrayRef(slot + Sizes + rank, rank));
  return view;
}

std::optional<runtime::Device>
Results::findDevice(const ArrayView &view) const {
  for (const runtime::Buffer &buffer : buffers)
    if (buffer.data() == view.allocation)
      return buffer.getDevice();
  return std::nullopt;
}

Executable::Executable(Signature signature, runtime::Device device,
                       std::shared_ptr<void> entry)
    : state(new State{std::move(signature), device, std::move(entry), {}}) {}

Result<Results> Executable::invoke(ArrayRef<ArrayView> arguments) const {
  const Signature &signature = state->signature;
  SLUICE_TRY(signature.check(arguments));
  Frame in(signature.arguments), out(signature.results);
  for (auto [i, parameter] : llvm::enumerate(signature.arguments))
    in.store(i, parameter, arguments[i]);

  runtime::Call call(state->program, state->device);
  auto entry = reinterpret_cast<SluiceEntry>(state->entry.get());
  if (entry(call.getHandle(), in.getSlots(), out.getSlots()) != 0)
    return call.finish();

  Results results;
  for (auto [i, parameter] : llvm::enumerate(signature.results)) {
    if (parameter.kind == Parameter::Kind::Scalar) {
      results.scalars.resize(signature.results.size());
      results.scalars[i] = *out.getWords(i);
      results.views.push_back(ArrayView::getDense(
          parameter.elementType, {}, MemorySpace::Host, &results.scalars[i]));
      continue;
    }
    results.views.push_back(out.load(i, parameter));
    void *allocation = results.views.back().allocation;
    if (call.ownsAllocation(allocation)) {
      SLUICE_TRY_ASSIGN(results.buffers.emplace_back(),
                        call.detachAllocation(allocation));
    }
  }
  SLUICE_TRY(call.finish());
  return results;
}
