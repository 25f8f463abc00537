#include "pacer.h"

namespace aotpack {
namespace {

// Few threads may run long, as a matrix product's do, so no launch counts for less.
constexpr double least_share = 1.0 / 16;

// A stream that the caller is capturing into a graph gathers nothing, and a question would spoil the capture.
bool is_capturing(const HipFunctions& hip, void* stream) {
  int status = 0;
  return stream && hip.is_capturing && hip.is_capturing(stream, &status) == 0 && status != 0;
}

}  // namespace

bool Pacer::overflows(void* stream, double share) {
  const os::Lock lock(mutex_);
  for (Load& load : loads_) {
    if (load.stream != stream) continue;
    const bool fits = load.share + share <= 1;
    load.share = fits ? load.share + share : share;
    return !fits;
  }
  return !loads_.push({stream, share});
}

int Pacer::make_room(const Device& device, void* stream, double threads) {
  const Driver& driver = device.driver;
  if (driver.dialect->vendor != Vendor::amd) return 0;
  const double share = threads / static_cast<double>(max_threads_in_one_piece(device.gpu));
  if (!overflows(stream, share > least_share ? share : least_share) || is_capturing(driver.hip, stream)) return 0;
  if (!driver.hip.query_stream) return driver.synchronize(stream);
  driver.hip.query_stream(stream);  // a fault is for the next wait to report
  return 0;
}

void Pacer::forget(void* stream) {
  const os::Lock lock(mutex_);
  for (Load& load : loads_) {
    if (load.stream != stream) continue;
    load = loads_[loads_.count() - 1];
    return loads_.truncate(loads_.count() - 1);
  }
}

}  // namespace aotpack
