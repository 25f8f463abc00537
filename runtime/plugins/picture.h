// Frames in a host's memory.
#pragma once

#include "../calls/view.h"
#include "filter.h"

namespace aotpack::video {

constexpr int max_planes = 4;  // the fourth is alpha

struct Format {
  Family family;
  DType dtype;  // none for samples that no tensor can hold
  int bits;
  int planes;
  int shift_x;  // planes 1 and 2 are smaller by these powers of two
  int shift_y;
  int64 width;
  int64 height;

  int colour_planes() const { return planes < 3 ? planes : 3; }
  int64 width_of(int plane) const { return plane == 1 || plane == 2 ? width >> shift_x : width; }
  int64 height_of(int plane) const { return plane == 1 || plane == 2 ? height >> shift_y : height; }
  double peak() const { return is_float(dtype) ? 1 : (1 << bits) - 1; }
};

struct Plane {
  void* data;
  int64 row_bytes;
  int64 pixel_bytes;  // more than a sample's, where planes are interleaved
};

struct Picture {
  Plane planes[max_planes];
};

// Whether a clip can have this type.
inline bool is_sample_type(DType dtype) {
  return dtype == DType::uint8 || dtype == DType::uint16 || dtype == DType::float16 || dtype == DType::float32;
}

// The axis of a picture's tensor that counts frames, if it has one.
inline int window_axis(Layout layout, int rank) {
  return rank - (layout == Layout::stacked || layout == Layout::packed ? 4 : 3);
}

inline int height_axis(Layout layout, int rank) { return rank - (layout == Layout::packed ? 3 : 2); }

// -1 where it holds one plane.
inline int channel_axis(Layout layout, int rank) {
  return layout == Layout::packed ? rank - 1 : layout == Layout::stacked ? rank - 3 : -1;
}

}  // namespace aotpack::video
