// Stream capture: what is given to a capturing stream becomes a node, and events between such streams become edges.
#pragma once

#include "work.h"

namespace aotpack::programs {

bool is_capturing(hipStream_t stream);
bool is_captured(hipEvent_t event);

// Each tells whether a capture took the call, which then isn't for the driver.
bool capture_work(hipStream_t stream, Work& work);
bool capture_record(hipStream_t stream, hipEvent_t event);
bool capture_wait(hipStream_t stream, hipEvent_t event);

// For a call that no graph can hold. It also spoils the capture, as in HIP and CUDA.
void refuse_during_capture(hipStream_t stream);

// The driver may give a destroyed handle out again.
void leave_capture(hipStream_t stream);
void forget_captured(hipEvent_t event);

}  // namespace aotpack::programs
