#include "queue.h"

#include "api.h"

namespace aotpack::sim {
namespace {

constexpr Count commands_in_a_submission = 256;

Work* oldest;
bool was_reset;

// A stream is in order, and a device's default stream takes turns with those that weren't made non-blocking.
bool are_ordered(const Stream& a, const Stream& b) {
  if (&a == &b) return true;
  return a.device == b.device && (a.is_default || b.is_default) && !a.non_blocking && !b.non_blocking;
}

bool is_awaited_by(const Stream& stream, const Work& work) {
  return stream.is_default ? are_ordered(stream, *work.stream) : work.stream == &stream;
}

void complete(Work& work) {
  if (!work.stream->fault.status && !was_reset) work.perform(work);
  free(work.owned);
}

void perform(Work* work) {
  Work** link = &oldest;
  while (*link != work) {
    if (are_ordered(*(*link)->stream, *work->stream)) {
      perform(*link);
      link = &oldest;
    } else {
      link = &(*link)->next;
    }
  }
  *link = work->next;
  complete(*work);
  free(work);
}

template <typename Wanted>
Work* find(Wanted wanted) {
  Work* work = oldest;
  while (work && !wanted(*work)) work = work->next;
  return work;
}

template <typename Wanted>
void finish(Wanted wanted) {
  while (Work* work = find(wanted)) perform(work);
}

Count random_below(Count limit) {
  Count& state = settings.deferral_seed;
  state = (state * 6364136223846793005 + 1442695040888963407) | 1;
  return (state >> 33) % limit;
}

}  // namespace

void submit(const Work& work) {
  if (++work.stream->gathered.commands == commands_in_a_submission) work.stream->gathered = {};
  if (!settings.deferral_seed) {
    Work now = work;
    return complete(now);
  }
  Work** end = &oldest;
  while (*end) end = &(*end)->next;
  *end = static_cast<Work*>(malloc(sizeof work));
  if (!*end) free(work.owned);
  *allocated(*end) = work;
}

bool is_queued(const void* user) {
  return find([&](const Work& work) { return work.user == user; });
}

bool is_busy(const Stream& stream) {
  return find([&](const Work& work) { return is_awaited_by(stream, work); });
}

void finish_stream(const Stream& stream) {
  finish([&](const Work& work) { return is_awaited_by(stream, work); });
}

void finish_device(int device) {
  finish([&](const Work& work) { return work.stream->device == device; });
}

void finish_use(const void* user, Count before_serial) {
  finish([&](const Work& work) { return work.user == user && work.serial < before_serial; });
}

void make_progress() {
  Count count = 0;
  for (const Work* work = oldest; work; work = work->next) ++count;
  if (count == 0 || random_below(16) != 0) return;
  Count skipped = random_below(count);
  perform(find([&](const Work&) { return skipped-- == 0; }));
}

void reset_in_silence() {
  was_reset = true;
  drop_all_work();
}

void gather_threads(Stream& stream, Count threads) {
  stream.gathered.threads += threads;
  if (stream.gathered.threads > settings.submission_threads) reset_in_silence();
}

void drop_all_work() {
  while (Work* work = oldest) {
    oldest = work->next;
    free(work->owned);
    free(work);
  }
}

}  // namespace aotpack::sim
