// Copies between views of one shape and type, whatever their strides and wherever they are.
#pragma once

#include "context.h"

namespace aotpack {

void copy_on_host(const View& to, const View& from);

// The copy may still be queued on return, and `to` has its data after Lease::finish. The driver never sees the caller's
// host memory, only a pinned copy of it.
bool transfer(Lease& lease, const View& to, const View& from);

}  // namespace aotpack
