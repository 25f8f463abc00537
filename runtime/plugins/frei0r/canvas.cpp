#include "canvas.h"

namespace aotpack::video::frei0r {
namespace {

using Byte = unsigned char;

void split(const Pixel* __restrict frame, int64 count, Byte* __restrict red, Byte* __restrict green,
           Byte* __restrict blue, Byte* __restrict alpha) {
  for (int64 index = 0; index < count; ++index) {
    red[index] = static_cast<Byte>(frame[index]);
    green[index] = static_cast<Byte>(frame[index] >> 8);
    blue[index] = static_cast<Byte>(frame[index] >> 16);
    alpha[index] = static_cast<Byte>(frame[index] >> 24);
  }
}

}  // namespace

bool Canvas::prepare(const Format& format, bool packed) {
  width_ = format.width;
  count_ = format.width * format.height;
  packed_ = packed;
  return bytes_.resize(max_planes * count_);
}

Picture Canvas::read(const Pixel* frame, const Pixel* result) const {
  if (packed_ && frame == result) return place(static_cast<Pixel*>(memcpy(bytes_.begin(), frame, bytes_.count())));
  if (!packed_) split(frame, count_, plane(0), plane(1), plane(2), plane(3));
  return place(const_cast<Pixel*>(frame));
}

Picture Canvas::place(Pixel* frame) const {
  Picture picture;
  for (int index = 0; index < max_planes; ++index)
    picture.planes[index] = packed_ ? Plane{reinterpret_cast<Byte*>(frame) + index, max_planes * width_, max_planes}
                                    : Plane{plane(index), width_, 1};
  return picture;
}

void Canvas::finish(Pixel* frame, const Pixel* original, Pixel kept) const {
  const int64 count = count_;
  const auto merge = [&](auto made) {
    for (int64 index = 0; index < count; ++index) frame[index] = (original[index] & kept) | (made(index) & ~kept);
  };
  if (!packed_) {
    const Byte *red = plane(0), *green = plane(1), *blue = plane(2), *alpha = plane(3);
    merge([=](int64 index) { return red[index] | green[index] << 8 | blue[index] << 16 | Pixel(alpha[index]) << 24; });
  } else if (kept) {
    merge([=](int64 index) { return frame[index]; });
  }
}

}  // namespace aotpack::video::frei0r
