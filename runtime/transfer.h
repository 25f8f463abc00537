// Copies between views of one shape and type, whatever their strides and wherever they are.
#pragma once

#include "context.h"

namespace aotpack {

void copy_on_host(const View& to, const View& from);

// The copy may still be queued on return.
bool transfer(Lease& lease, const View& to, const View& from);

}  // namespace aotpack
