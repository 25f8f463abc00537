// Gives a filter one of frei0r's frames in the layout that its tensors have.
#pragma once

#include "../../base/list.h"
#include "../picture.h"
#include "plugin.h"

namespace aotpack::video::frei0r {

// Packed pixels are used where they lie. Planes are split and merged here, all four in one pass over the frame.
class Canvas {
 public:
  [[nodiscard]] bool prepare(const Format& format, bool packed) {
    width_ = format.width;
    count_ = format.width * format.height;
    packed_ = packed;
    return bytes_.resize(max_planes * count_);
  }

  // A host may ask for the result in the frame's own memory.
  Picture read(const Pixel* frame, const Pixel* result) const {
    if (packed_ && frame == result) return place(static_cast<Pixel*>(memcpy(bytes_.begin(), frame, bytes_.count())));
    if (!packed_) split(frame, count_, plane(0), plane(1), plane(2), plane(3));
    return place(const_cast<Pixel*>(frame));
  }

  // Where the filter is to put what `finish` makes into `frame`.
  Picture place(Pixel* frame) const {
    Picture picture;
    for (int index = 0; index < max_planes; ++index)
      picture.planes[index] = packed_ ? Plane{reinterpret_cast<Byte*>(frame) + index, max_planes * width_, max_planes}
                                      : Plane{plane(index), width_, 1};
    return picture;
  }

  // The bytes in the mask `kept` are the original's.
  void finish(Pixel* frame, const Pixel* original, Pixel kept) const {
    const int64 count = count_;
    const auto merge = [&](auto made) {
      for (int64 index = 0; index < count; ++index) frame[index] = (original[index] & kept) | (made(index) & ~kept);
    };
    if (!packed_) {
      const Byte *red = plane(0), *green = plane(1), *blue = plane(2), *alpha = plane(3);
      merge(
          [=](int64 index) { return red[index] | green[index] << 8 | blue[index] << 16 | Pixel(alpha[index]) << 24; });
    } else if (kept) {
      merge([=](int64 index) { return frame[index]; });
    }
  }

 private:
  using Byte = unsigned char;

  static void split(const Pixel* __restrict frame, int64 count, Byte* __restrict red, Byte* __restrict green,
                    Byte* __restrict blue, Byte* __restrict alpha) {
    for (int64 index = 0; index < count; ++index) {
      red[index] = static_cast<Byte>(frame[index]);
      green[index] = static_cast<Byte>(frame[index] >> 8);
      blue[index] = static_cast<Byte>(frame[index] >> 16);
      alpha[index] = static_cast<Byte>(frame[index] >> 24);
    }
  }

  Byte* plane(int index) const { return bytes_.begin() + index * count_; }

  int64 width_ = 0;
  int64 count_ = 0;
  bool packed_ = false;
  List<Byte> bytes_;
};

}  // namespace aotpack::video::frei0r
