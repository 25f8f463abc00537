#include "grid_call.h"

#include "../calls/invoke.h"
#include "launch.h"

namespace aotpack {
namespace {

// What lies outside stays out of range, and is refused with the launch's other faults.
unsigned saturated(int64 value) {
  return value < 0 ? 0 : value > 0xffffffff ? 0xffffffff : static_cast<unsigned>(value);
}

Launch::Dim3 saturated(Extents size) { return {saturated(size.x), saturated(size.y), saturated(size.z)}; }

}  // namespace

GridCall::GridCall(Call& call, Symbol kernel, Extents block, int64 shared_bytes, bool cooperative)
    : state_(call.state_), name_(kernel.name) {
  launch_ = {{}, saturated(block), saturated(shared_bytes), nullptr, cooperative};
  if (!call.failed()) handle_ = find_kernel(state_.lease, kernel.in_code);
}

void GridCall::require_dense(Call& call) { call.state_.lease.workspace.arguments.must_be_dense = true; }

void GridCall::require_gpu(Call& call) {
  Lease& lease = call.state_.lease;
  if (lease.device.is_gpu()) return;
  lease.error.refuse(
      "{} is a hand-written kernel, so it has no code for the cpu, which is also --check's reference\n"
      "  add `compute:` to its annotation to give it some; the device sim runs the kernel itself with no GPU",
      lease.workspace.arguments.function->name);
}

int64 GridCall::floor_div(int64 a, int64 b) {
  if (b == 0 || b == -1) return static_cast<int64>(static_cast<uint64>(a) * b);
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

int64 GridCall::resident_blocks() {
  Lease& lease = state_.lease;
  int blocks = 0;
  if (!lease.error.failed()) blocks_per_multiprocessor({lease.device, handle_, name_}, launch_, blocks, lease.error);
  return max(int64{blocks} * lease.device.gpu.multiprocessors, 1);  // with none, the launch gives the reason
}

Extents GridCall::grid_for(Extents threads) const {
  const auto blocks = [](int64 count, int64 each) { return count <= 0 ? 0 : (count - 1) / max(each, 1) + 1; };
  const Launch::Dim3& block = launch_.block;
  return {blocks(threads.x, block.x), blocks(threads.y, block.y), blocks(threads.z, block.z)};
}

void GridCall::zero(int tensor) {
  const View& view = state_.views[tensor];
  if (!state_.lease.error.failed()) queue_fill(state_.lease, view.data, 0, view.bytes());
}

void GridCall::copy(int to, int from) {
  if (!state_.lease.error.failed()) transfer(state_.lease, state_.views[to], state_.views[from]);
}

void GridCall::refuse(int64 value, const char* parameter) {
  state_.lease.error.refuse("'{}' of the kernel {} would be {}, which its type can't hold", parameter, name_, value);
}

void GridCall::launch_with(Extents grid, void** addresses) {
  Lease& lease = state_.lease;
  if (lease.error.failed() || grid.x <= 0 || grid.y <= 0 || grid.z <= 0) return;
  launch_.grid = saturated(grid);
  launch_.stream = lease.queue();
  queue_launch(lease, {lease.device, handle_, name_}, launch_, addresses);
}

}  // namespace aotpack
