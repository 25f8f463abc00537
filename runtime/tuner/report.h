// What the supervisor makes of the log: lines, a progress bar, and the tuning file.
#pragma once

#include "log.h"

namespace aotpack {

class Report {
 public:
  // With no `path`, the file is named for the function and the target. `brief` leaves out what an earlier round
  // printed.
  Report(const Tuner& tuner, const Log& log, const char* path, bool brief);
  ~Report();

  // Prints what is new, and writes the file whenever there's a new best, so that an interruption loses nothing.
  bool update(Error& error);
  void conclude();

 private:
  void print_heading() const;
  void print_trial(const Trial& trial) const;
  bool write_file(const Trial& best, Error& error);
  void draw_bar();
  void erase_bar();

  const Tuner& tuner_;
  const Log& log_;
  Text path_;
  const bool brief_;
  const double started_;
  int64 shown_ = 0;
  int64 bar_length_ = 0;
};

}  // namespace aotpack
