//===- SmallArray.h - A few elements without the heap ---------------------===//

#ifndef SLUICE_SUPPORT_SMALLARRAY_H
#define SLUICE_SUPPORT_SMALLARRAY_H

#include <algorithm>
#include <array>
#include <ranges>
#include <vector>

namespace sluice {

/// An array whose size is chosen when it is made, and which allocates only for
/// more than N elements. It serves the runtime, which cannot use LLVM's.
template <typename T, size_t N>
class SmallArray {
public:
  SmallArray() = default;
  /// The elements are value-initialised.
  explicit SmallArray(size_t count)
      : count(count), many(count > N ? count : 0) {}
  SmallArray(std::initializer_list<T> values) { assign(values); }

  template <typename Range>
  void assign(const Range &values) {
    *this = SmallArray(std::size(values));
    std::ranges::copy(values, begin());
  }

  size_t size() const { return count; }
  bool empty() const { return count == 0; }
  T *data() { return count > N ? many.data() : few.data(); }
  const T *data() const { return count > N ? many.data() : few.data(); }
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
  size_t count = 0;
  std::array<T, N> few = {};
  std::vector<T> many;
};

} // namespace sluice

#endif // SLUICE_SUPPORT_SMALLARRAY_H
