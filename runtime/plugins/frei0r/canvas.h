// Gives a filter one of frei0r's frames in the layout that its tensors have.
#pragma once

#include "../../base/list.h"
#include "../picture.h"
#include "plugin.h"

namespace aotpack::video::frei0r {

// Packed pixels are used where they lie. Planes are split and merged here, all four in one pass over the frame.
class Canvas {
 public:
  [[nodiscard]] bool prepare(const Format& format, bool packed);

  // A host may ask for the result in the frame's own memory.
  Picture read(const Pixel* frame, const Pixel* result) const;

  // Where the filter is to put what `finish` makes into `frame`.
  Picture place(Pixel* frame) const;

  // The bytes in the mask `kept` are the original's.
  void finish(Pixel* frame, const Pixel* original, Pixel kept) const;

 private:
  unsigned char* plane(int index) const { return bytes_.begin() + index * count_; }

  int64 width_ = 0;
  int64 count_ = 0;
  bool packed_ = false;
  List<unsigned char> bytes_;
};

}  // namespace aotpack::video::frei0r
