// Shows a search on standard error: one line that is rewritten on a terminal, and elsewhere a line
// for each gain and every few seconds. Failed trials always get a line of their own, and so does a
// final that lacked CPUs.
#pragma once

#include "db/record.h"
#include "runtime/tuning.h"

namespace sptune {

class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  ~Progress();

  void show(const Record& record, const TuneResult& so_far);

 private:
  void erase_line() const;

  bool terminal_;
  double shown_seconds_ = 0;
  double shown_speed_up_ = 0;
};

}  // namespace sptune
