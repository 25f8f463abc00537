// A tensor whose description has been checked, and the geometry of its memory.
#pragma once

#include "../base/dtype.h"
#include "../base/error.h"

namespace aotpack {

constexpr int dlpack_cpu = 1;

// The span of its addresses fits int64. An axis of extent 1, and every axis of an empty view, has its dense stride.
struct View {
  char* data;
  bool on_device;
  DType dtype;
  int rank;
  int64 count;
  int64 shape[max_rank];
  int64 strides[max_rank];  // in elements

  int64 bytes() const { return count * size_of(dtype); }
  bool is_dense() const;
  bool has_dense_rows() const { return rank == 0 || strides[rank - 1] == 1; }
};

// Sets the count and dense strides from the dtype and shape. False where the size in bytes overflows.
bool lay_out_densely(View& view);

// The same shape and type, densely, in other memory.
View dense_like(const View& view, void* data, bool on_device);

// Whether two views may share a byte. Interleaved channels, fields and side-by-side regions are seen not to.
bool may_overlap(const View& a, const View& b);

// Whether two elements of one view may share an address.
bool may_overlap_itself(const View& view);

// "[2, 3]"
Text list_numbers(const int64* numbers, int count);

// "float32[2, 3]"
Text describe_view(const View& view);

}  // namespace aotpack
