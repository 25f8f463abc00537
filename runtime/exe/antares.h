// Antares' inputs and digests, so that its results can be compared with ours.
#pragma once

#include "../calls/view.h"

namespace aotpack {

// `position` is the input's place among the inputs.
void fill_as_antares(const View& view, int64 position);

// As Antares prints it: 1.5045831850e+09.
Text antares_digest(const View& view);

}  // namespace aotpack
