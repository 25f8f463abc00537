#include "pool.h"

namespace aotpack {

Workspace& Pool::take(Share share, Error& error) {
  const os::Lock lock(mutex_);
  for (const int64 last_ticket = requests_ += tickets_for(share); last_ticket > returns_ + size;)
    returned_.wait(mutex_);
  report_fault(error);
  int index = 0;
  while (lent_[index]) ++index;
  lent_[index] = true;
  return workspaces[index];
}

void Pool::give_back(Workspace& workspace, Share share) {
  const os::Lock lock(mutex_);
  lent_[&workspace - workspaces] = false;
  if (requests_ > returns_ + size) returned_.wake_all();
  returns_ += tickets_for(share);
}

void Pool::count_grower() {
  const os::Lock lock(mutex_);
  ++growers_;
}

int64 Pool::growers() {
  const os::Lock lock(mutex_);
  return growers_;
}

void Pool::record_fault(const Text& fault) {
  const os::Lock lock(mutex_);
  if (!failed_) fault_ = format("{}", fault);
  failed_ = true;
}

bool Pool::check_health(Error& error) {
  const os::Lock lock(mutex_);
  return report_fault(error);
}

bool Pool::report_fault(Error& error) const {
  return !failed_ || error.fail(Status::device_fault, "the device failed earlier: {}\n  {}", fault_, after_a_fault);
}

}  // namespace aotpack
