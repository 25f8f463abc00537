// What the worker has found, in memory that it shares with its supervisor. It outlives a worker that crashes.
#pragma once

#include "../exe/options.h"
#include "tuner.h"

namespace aotpack {

constexpr int max_candidates = 1024;  // `aotpack tune` packs no more

struct Trial {
  enum Verdict { best_so_far, no_faster, failed } verdict;
  int candidate;
  double seconds;  // for one call
  char problem[256];
};

// All zeros at first. Times are those of os::seconds, which processes have in common.
struct Log {
  double deadline;
  double overdue_at;  // when a worker that is still on its candidate counts as hung; 0 for never
  int under_way;      // the candidate being tried; the default's 0 also stands for none
  bool finished;
  char fatal[2048];  // why there can be no search

  // These are set before the first trial.
  char device[320];
  char target[64];
  char sizes[512];
  char size_note[256];
  char fill_note[512];

  void add(const Trial& trial) {
    under_way = 0;
    trials_[count_] = trial;
    __atomic_store_n(&count_, count_ + 1, __ATOMIC_RELEASE);
  }

  void add_failure(int candidate, const char* problem) {
    Trial trial = {Trial::failed, candidate, 0, {}};
    copy_text(trial.problem, problem);
    trial.problem[strcspn(trial.problem, "\n")] = 0;
    add(trial);
  }

  Span<const Trial> trials() const { return {trials_, __atomic_load_n(&count_, __ATOMIC_ACQUIRE)}; }

  // Null until the default has been timed.
  const Trial* best() const {
    const Trial* found = nullptr;
    for (const Trial& trial : trials())
      if (trial.verdict == Trial::best_so_far) found = &trial;
    return found;
  }

 private:
  int count_;
  Trial trials_[max_candidates];
};

struct Request {
  uint64 seconds = 120;
  const char* path = nullptr;
  uint64 round = 0;  // from 1, where `aotpack tune` runs one tuner after another
  bool help = false;
  List<const char*> job_words;  // the options that mean what they do for main.exe
};

// Runs workers until one has finished, and reports what they log.
void supervise(const Tuner& tuner, const Request& request, char** argv, Log& log, Error& error);

// Goes on from where the log ends. It returns after any candidate fails, since neither the driver's state nor the
// tensors can be trusted then.
void search(const Tuner& tuner, const Options& options, Log& log);

}  // namespace aotpack
