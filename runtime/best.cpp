#include "runtime/best.h"

#include <cmath>

#include "schedule/schedule.h"

namespace sptune {

std::optional<BestRecord> best_of(const Log& log, LoggedWorkload workload, int64_t calls,
                                  const std::function<void(const Error&)>& passed_over) {
  const auto parses = [&](const Record& record) {
    try {
      parse_schedule(record.schedule);
      return true;
    } catch (const Error& error) {
      if (passed_over) passed_over(error);
      return false;
    }
  };
  std::vector<Record> found = log.best_records(
      workload.id, {.calls = calls, .compiler_version = kCompilerVersion, .usable = parses});
  if (found.empty()) return std::nullopt;
  std::optional<double> default_seconds = found.front().default_seconds;
  if (!default_seconds) {
    const std::optional<Record> trial = log.default_trial(workload.id, kCompilerVersion);
    if (trial) default_seconds = trial->seconds;
  }
  return BestRecord{std::move(workload), std::move(found.front()), default_seconds};
}

std::optional<int64_t> break_even_calls(double default_seconds, double seconds,
                                        double pack_seconds) {
  if (pack_seconds == 0) return 0;
  const double calls = std::ceil(pack_seconds / (default_seconds - seconds));
  return calls > 0 && calls < 1e18 ? std::optional(static_cast<int64_t>(calls)) : std::nullopt;
}

}  // namespace sptune
