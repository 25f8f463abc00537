// Filters on one device share a context, so a long script loads its code once and has one pool of GPU memory.
#pragma once

#include "../calls/context.h"

namespace aotpack::video {

// Null on failure. A context that has had a fault is never given out again.
Context* share_context(const char* device, Error& error);

// The last filter to leave a context closes it. Takes null.
void leave_context(Context* context);

}  // namespace aotpack::video
