// NumPy's .npy files.
#pragma once

#include "../calls/view.h"

namespace aotpack {

// Gives a dense, native view, whose data the caller frees with os::release, even after a failure.
// Two-byte void, which is how NumPy saves bfloat16, reads as that.
bool read_npy(const char* path, View& view, Error& error);

// bfloat16 is written as uint16.
bool write_npy(const char* path, const View& view, Error& error);

}  // namespace aotpack
