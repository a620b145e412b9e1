//===- SmallArray.h - A few elements without the heap ---------------------===//

#ifndef SLUICE_SUPPORT_SMALLARRAY_H
#define SLUICE_SUPPORT_SMALLARRAY_H

#include <algorithm>
#include <cstring>
#include <memory>
#include <ranges>
#include <utility>

namespace sluice {

/// An array whose size is chosen when it is made, and which allocates only for
/// more than N elements. It serves the runtime, which cannot use LLVM's. Every
/// call makes a few, so room that is not used costs nothing.
template <typename T, size_t N>
class SmallArray {
public:
  SmallArray() : many(nullptr) {}
  /// The elements are value-initialised.
  explicit SmallArray(size_t count) : SmallArray() {
    if (kIsTiny && count <= N) {
      std::memset(static_cast<void *>(few), 0, sizeof(few));
      this->count = count;
    } else {
      std::uninitialized_value_construct_n(makeRoom(count), count);
    }
  }
  SmallArray(std::initializer_list<T> values) : SmallArray() { assign(values); }
  SmallArray(const SmallArray &other) : SmallArray() { assign(other); }
  SmallArray(SmallArray &&other) noexcept { take(other); }
  SmallArray &operator=(SmallArray other) noexcept {
    clear();
    take(other);
    return *this;
  }
  ~SmallArray() { clear(); }

  /// `values` must not be a part of this array.
  template <typename Range>
  void assign(const Range &values) {
    clear();
    size_t length = std::size(values);
    auto from = std::begin(values);
    T *to = makeRoom(length);
    // A bound that is known keeps a few words from becoming a call of memcpy.
    if (kIsTiny && length <= N)
      for (size_t i = 0; i < N && i < length; ++i)
        std::construct_at(to + i, *from++);
    else
      std::uninitialized_copy_n(from, length, to);
  }

  size_t size() const { return count; }
  bool empty() const { return count == 0; }
  T *data() { return count > N ? many : few; }
  const T *data() const { return count > N ? many : few; }
  T *begin() { return data(); }
  const T *begin() const { return data(); }
  T *end() { return data() + count; }
  const T *end() const { return data() + count; }
  T &operator[](size_t i) { return data()[i]; }
  const T &operator[](size_t i) const { return data()[i]; }

  bool operator==(const SmallArray &other) const {
    return std::ranges::equal(*this, other);
  }

private:
  /// Whether handling all of `few` is cheaper than counting what is in use.
  static constexpr bool kIsTiny = std::is_trivial_v<T> && sizeof(T[N]) <= 64;

  /// The array must be empty, and the caller constructs the elements.
  T *makeRoom(size_t length) {
    if (length > N)
      many = std::allocator<T>().allocate(length);
    count = length;
    return data();
  }

  void take(SmallArray &other) {
    count = std::exchange(other.count, 0);
    if (count > N) {
      many = other.many;
    } else if constexpr (kIsTiny) {
      std::memcpy(static_cast<void *>(few), other.few, sizeof(few));
    } else {
      std::uninitialized_move_n(other.few, count, few);
      std::destroy_n(other.few, count);
    }
  }

  void clear() {
    std::destroy_n(data(), count);
    if (count > N)
      std::allocator<T>().deallocate(many, count);
    count = 0;
  }

  size_t count = 0;
  union {
    T few[N];
    T *many;
  };
};

} // namespace sluice

#endif // SLUICE_SUPPORT_SMALLARRAY_H
