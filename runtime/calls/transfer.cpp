// Copies between views of one shape and type, whatever their strides and wherever they are.
#include "context.h"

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
  Loops plan = plan_loops(to, from);
  const auto is_pitch = [&](int64 step) { return step >= plan.run && step <= 0x7fffffff; };
  const auto rows_in_one_copy = [&](const Loops::Loop& loop) {
    return is_pitch(loop.to_step) && is_pitch(loop.from_step) ? loop.count : 1;
  };
  // The driver runs one of the loops for us, so it gets the longest that it can take.
  Loops::Loop& rows = plan.loops[0];
  for (int level = 1; level < plan.depth; ++level)
    if (const Loops::Loop other = plan.loops[level]; rows_in_one_copy(other) > rows_in_one_copy(rows)) {
      plan.loops[level] = rows;
      rows = other;
    }
  const int64 rows_at_once = rows_in_one_copy(rows);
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

View slice(View view, int axis, int64 start, int64 extent) {
  view.data += start * view.strides[axis] * size_of(view.dtype);
  view.count = view.count / view.shape[axis] * extent;
  view.shape[axis] = extent;
  return view;
}

bool transfer_halves(Lease& lease, const View& to, const View& from) {
  int axis = 0;
  while (to.shape[axis] == 1) ++axis;
  const int64 half = to.shape[axis] / 2, rest = to.shape[axis] - half;
  return transfer(lease, slice(to, axis, 0, half), slice(from, axis, 0, half)) &&
         transfer(lease, slice(to, axis, half, rest), slice(from, axis, half, rest));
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
  if (to.on_device && from.on_device) return queue_copy(lease, to, from);
  if (to.bytes() > max_pinned_bytes) return transfer_halves(lease, to, from);

  const View pinned = dense_like(to, lease.take_pinned(to.bytes(), !to.on_device), false);
  if (!pinned.data) return false;
  if (to.on_device) {
    copy_on_host(pinned, from);
    return queue_copy(lease, to, pinned);
  }
  return queue_copy(lease, pinned, from) &&
         (lease.workspace.deliveries.push({to, pinned.data}) || lease.error.out_of_memory());
}

}  // namespace aotpack
