#include "search/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "search/convergence.h"

namespace sptune {
namespace {

/// Unlike `fmt::print`, it does not end a run whose standard error has been closed.
void say(const std::string& text) { std::fputs(text.c_str(), stderr); }

}  // namespace

Progress::Progress() : terminal_(isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() { erase_line(); }

void Progress::erase_line() const {
  if (terminal_) say("\r\033[K");
}

void Progress::show(const Record& record, const TuneResult& so_far) {
  constexpr double kSecondsPerLine = 5;
  if (!record.seconds) {
    erase_line();
    say(fmt::format("trial {} {}: {} ({})\n", so_far.trials, to_string(record.status),
                    record.message, record.knobs));
  }
  constexpr double kHarmfulWait = 0.2;
  if (record.schedule == so_far.schedule && so_far.cpu_wait > kHarmfulWait) {
    erase_line();
    say(
        fmt::format("note: a thread waited for a CPU during {:.0f}% of the final timing, so the "
                    "times are too long and the winner may be wrong; stop other programs or give "
                    "fewer --threads, and tune again\n",
                    100 * so_far.cpu_wait));
  }
  if (record.confirmed() || so_far.time_us == 0) return;

  const double speed_up = so_far.default_time_us / so_far.time_us;
  if (!terminal_ && speed_up < shown_speed_up_ * (1 + kLeastGain) &&
      so_far.seconds < shown_seconds_ + kSecondsPerLine) {
    return;
  }
  shown_speed_up_ = speed_up;
  shown_seconds_ = so_far.seconds;
  erase_line();
  say(fmt::format("trial {:4}  {:6.1f} s  best {:.4g} ms  {:.2f}x the default{}", so_far.trials,
                  so_far.seconds, so_far.time_us / 1e3, speed_up, terminal_ ? "" : "\n"));
}

}  // namespace sptune
