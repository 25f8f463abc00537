// Antares' inputs and digests, so that its results can be compared with ours.
#pragma once

#include "../calls/view.h"

namespace aotpack {

struct AntaresFill {
  void (*fill)(const View& view, int64 position);  // the input's place among the inputs
  Text (*digest)(const View& view);                // as Antares prints it: 1.5045831850e+09
};

}  // namespace aotpack
