#include "transfer.h"

namespace aotpack {
namespace {

// A copy as nested loops around one contiguous run of bytes, innermost first, with as few loops as the strides allow.
struct Loops {
  struct Loop {
    int64 count, to_step, from_step;
  };
  int64 run;
  int depth;
  Loop loops[max_rank];
};

Loops plan_loops(const View& to, const View& from) {
  const int64 size = size_of(to.dtype);
  Loops plan = {size, 0, {}};
  for (int axis = to.rank - 1; axis >= 0; --axis) {
    const Loops::Loop loop = {to.shape[axis], to.strides[axis] * size, from.strides[axis] * size};
    if (loop.count == 1) continue;
    Loops::Loop* const inner = plan.depth > 0 ? &plan.loops[plan.depth - 1] : nullptr;
    const auto continues = [&](int64 step, int64 inner_step) {
      return step % inner->count == 0 && step / inner->count == inner_step;
    };
    if (!inner && loop.to_step == plan.run && loop.from_step == plan.run) {
      plan.run *= loop.count;
    } else if (inner && continues(loop.to_step, inner->to_step) && continues(loop.from_step, inner->from_step)) {
      inner->count *= loop.count;
    } else {
      plan.loops[plan.depth++] = loop;
    }
  }
  if (plan.depth == 0) plan.loops[plan.depth++] = {1, plan.run, plan.run};
  return plan;
}

// Runs all the loops but the innermost, which is `body`'s, until it gives false.
template <typename Body>
bool walk(const Loops& plan, int level, char* to, const char* from, const Body& body) {
  if (level == 0) return body(to, from);
  const Loops::Loop& loop = plan.loops[level];
  for (int64 i = 0; i < loop.count; ++i)
    if (!walk(plan, level - 1, to + i * loop.to_step, from + i * loop.from_step, body)) return false;
  return true;
}

// A run whose size is known when compiling becomes one move, where memcpy would be a call.
template <int known_run>
void copy_runs(char* to, const char* from, Loops::Loop loop, int64 run) {
  for (int64 i = 0; i < loop.count; ++i)
    memcpy(to + i * loop.to_step, from + i * loop.from_step, known_run ? known_run : run);
}

bool queue_copy(Lease& lease, const View& to, const View& from) {
  const Driver& driver = lease.device.driver;
  const Loops plan = plan_loops(to, from);
  const Loops::Loop& rows = plan.loops[0];
  const auto is_pitch = [&](int64 step) { return step >= plan.run && step <= 0x7fffffff; };
  const int64 rows_at_once = is_pitch(rows.to_step) && is_pitch(rows.from_step) ? rows.count : 1;
  return walk(plan, plan.depth - 1, to.data, from.data, [&](char* to_rows, const char* from_rows) {
    for (int64 row = 0; row < rows.count; row += rows_at_once) {
      const Copy copy = {to_rows + row * rows.to_step,
                         from_rows + row * rows.from_step,
                         to.on_device,
                         from.on_device,
                         static_cast<size_t>(plan.run),
                         static_cast<size_t>(rows_at_once),
                         static_cast<size_t>(rows.to_step),
                         static_cast<size_t>(rows.from_step)};
      const int code = driver.dialect->copy(driver, copy, lease.queue());
      if (!driver.succeeded(code, lease.error, "copy {} bytes {} {}", to.bytes(), to.on_device ? "to" : "from",
                            lease.context.description))
        return false;
    }
    return true;
  });
}

}  // namespace

void copy_on_host(const View& to, const View& from) {
  if (to.count == 0) return;
  const Loops plan = plan_loops(to, from);
  const auto copy = plan.run == 1   ? copy_runs<1>
                    : plan.run == 2 ? copy_runs<2>
                    : plan.run == 4 ? copy_runs<4>
                    : plan.run == 8 ? copy_runs<8>
                                    : copy_runs<0>;
  walk(plan, plan.depth - 1, to.data, from.data, [&](char* to_runs, const char* from_runs) {
    copy(to_runs, from_runs, plan.loops[0], plan.run);
    return true;
  });
}

bool transfer(Lease& lease, const View& to, const View& from) {
  if (to.count == 0) return true;
  if (!to.on_device && !from.on_device) {
    copy_on_host(to, from);
    return true;
  }
  const View& host = to.on_device ? from : to;
  if (host.on_device || host.is_dense()) return queue_copy(lease, to, from);

  // Drivers copy strided pageable memory slowly or not at all, so it's packed. One buffer serves, hence the waits.
  if (!lease.reserve_packing(host.bytes())) return false;
  const View packed = dense_like(host, lease.workspace.packing.data, false);
  if (to.on_device) {
    copy_on_host(packed, from);
    return queue_copy(lease, to, packed) && lease.finish();
  }
  if (!queue_copy(lease, packed, from) || !lease.finish()) return false;
  copy_on_host(to, packed);
  return true;
}

}  // namespace aotpack
