// Memory without the C++ library, and so without a global operator new.
#pragma once

#include <stdlib.h>
#include <string.h>

#include "../package.h"

namespace aotpack {

// A base for what is made with `new`, which gives null when memory runs out.
struct OnHeap {
  static void* operator new(size_t size) noexcept { return malloc(size); }
  static void operator delete(void* memory) { free(memory); }
};

// A growable array of plain data.
template <typename T>
class List {
 public:
  List() = default;
  List(const List&) = delete;
  List& operator=(const List&) = delete;
  ~List() { free(items_); }

  // New items are zero bytes. False, with nothing changed, when memory runs out. Shrinking keeps the memory.
  [[nodiscard]] bool resize(int64 count) {
    if (count > capacity_) {
      const int64 capacity = count > 2 * capacity_ ? count : 2 * capacity_;
      void* const grown = realloc(items_, capacity * sizeof(T));
      if (!grown) return false;
      items_ = static_cast<T*>(grown);
      capacity_ = capacity;
    }
    if (count > count_) memset(static_cast<void*>(items_ + count_), 0, (count - count_) * sizeof(T));
    count_ = count;
    return true;
  }

  [[nodiscard]] bool push(const T& item) {
    if (!resize(count_ + 1)) return false;
    items_[count_ - 1] = item;
    return true;
  }

  void truncate(int64 count) { count_ = count < count_ ? count : count_; }

  int64 count() const { return count_; }
  T& operator[](int64 index) const { return items_[index]; }
  T* begin() const { return items_; }
  T* end() const { return items_ + count_; }
  operator Span<const T>() const { return {items_, count_}; }

 private:
  T* items_ = nullptr;
  int64 count_ = 0;
  int64 capacity_ = 0;
};

}  // namespace aotpack
