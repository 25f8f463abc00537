#include "view.h"

#include "../base/checked.h"

namespace aotpack {
namespace {

struct Extent {
  uint64 first;  // an address
  uint64 length;
};

// The bytes that a view covers, leaving out axes whose steps are whole periods. A period of 0 leaves out none.
Extent extent_of(const View& view, uint64 period) {
  const uint64 size = size_of(view.dtype);
  Extent extent = {reinterpret_cast<uint64>(view.data), size};
  for (int axis = 0; axis < view.rank; ++axis) {
    const uint64 step = magnitude(view.strides[axis]) * size;
    if (period != 0 && step % period == 0) continue;
    const uint64 reach = step * (view.shape[axis] - 1);
    extent.length += reach;
    if (view.strides[axis] < 0) extent.first -= reach;
  }
  return extent;
}

// Whether a and b keep to different parts of each repeat along one of a's axes.
bool interleave(const View& a, const View& b) {
  for (int axis = 0; axis < a.rank; ++axis) {
    const uint64 period = magnitude(a.strides[axis]) * size_of(a.dtype);
    if (period == 0) continue;
    const Extent x = extent_of(a, period), y = extent_of(b, period);
    const uint64 gap = (y.first % period + period - x.first % period) % period;
    if (x.length <= gap && y.length <= period - gap) return true;
  }
  return false;
}

}  // namespace

bool View::is_dense() const {
  int64 dense = 1;
  for (int axis = rank - 1; axis >= 0; dense *= shape[axis--])
    if (strides[axis] != dense) return false;
  return true;
}

bool lay_out_densely(View& view) {
  int64 bytes = size_of(view.dtype);
  view.count = 1;
  for (int axis = view.rank - 1; axis >= 0; --axis) {
    if (view.shape[axis] != 0 && !checked_mul(bytes, view.shape[axis], bytes)) return false;
    view.strides[axis] = view.count;
    view.count *= view.shape[axis];
  }
  return true;
}

View dense_like(const View& view, void* data, bool on_device) {
  View dense = view;
  dense.data = static_cast<char*>(data);
  dense.on_device = on_device;
  lay_out_densely(dense);
  return dense;
}

bool may_overlap(const View& a, const View& b) {
  if (a.count == 0 || b.count == 0 || a.on_device != b.on_device) return false;
  const Extent x = extent_of(a, 0), y = extent_of(b, 0);
  if (y.first - x.first >= x.length && x.first - y.first >= y.length) return false;
  return !interleave(a, b) && !interleave(b, a);
}

bool may_overlap_itself(const View& view) {
  if (view.count == 0) return false;
  // Each axis must step over all that the axes with smaller steps reach.
  for (int axis = 0; axis < view.rank; ++axis) {
    if (view.shape[axis] == 1) continue;
    const uint64 step = magnitude(view.strides[axis]);
    uint64 reach = 0;
    for (int other = 0; other < view.rank; ++other)
      if (other != axis && magnitude(view.strides[other]) <= step)
        reach += magnitude(view.strides[other]) * (view.shape[other] - 1);
    if (step <= reach) return true;
  }
  return false;
}

Text list_numbers(const int64* numbers, int count) {
  Text items;
  for (int i = 0; i < count; ++i) items.add_item(numbers[i]);
  return format("[{}]", items);
}

Text describe_view(const View& view) {
  return format("{}{}", name_of(view.dtype), list_numbers(view.shape, view.rank));
}

}  // namespace aotpack
