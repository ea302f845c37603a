#include "measure/replay.h"

#include <cmath>

namespace sptune {

Replay::Replay(const std::vector<Record>& records, ReplayOptions options)
    : options_(options), random_(options.seed) {
  for (const Record& record : records) {
    measurements_.try_emplace(record.schedule,
                              Measurement{.status = record.status,
                                          .message = record.message,
                                          .seconds = record.seconds.value_or(0),
                                          .default_seconds = records.front().seconds.value_or(0),
                                          .pack_seconds = record.pack_seconds,
                                          .packed_bytes = record.packed_bytes});
  }
}

Measurement Replay::look_up(const std::string& schedule) const {
  const auto found = measurements_.find(schedule);
  if (found != measurements_.end()) return found->second;
  return {.status = Status::Refused, .message = "this schedule has no record"};
}

std::optional<Measurement> Replay::measure(const std::string& schedule, double /*best_ratio*/) {
  Measurement measurement = look_up(schedule);
  clock_ += options_.compile_seconds + measurement.pack_seconds + 3 * measurement.seconds;
  measurement.seconds *= std::exp(options_.noise * std::normal_distribution()(random_));
  return measurement;
}

std::optional<std::vector<Measurement>> Replay::compare(const std::vector<std::string>& schedules,
                                                        double seconds) {
  clock_ += seconds;
  std::vector<Measurement> measurements;
  measurements.reserve(schedules.size());
  for (const std::string& schedule : schedules) measurements.push_back(look_up(schedule));
  return measurements;
}

}  // namespace sptune
