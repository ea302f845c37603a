#include "measure/worker.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "core/error.h"
#include "measure/testbed.h"
#include "runtime/find_target.h"
#include "runtime/workload_file.h"

namespace sptune {

/// The reply has a `Measurement` for each schedule. That of `Start` holds the default's time.
struct WorkerRequest {
  enum class Kind : uint8_t { Start, Measure, Compare };

  Kind kind = Kind::Start;
  std::vector<std::string> schedules;
  std::string target;
  int threads = 0;
  double best_ratio = 0;
  double seconds = 0;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WorkerRequest, kind, schedules, target, threads, best_ratio,
                                   seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Measurement, status, message, seconds, default_seconds, spread,
                                   cpu_wait, pack_seconds, packed_bytes)

namespace {

using nlohmann::json;
using Kind = WorkerRequest::Kind;

void send(const Channel& channel, const json& value) {
  std::string message;
  json::to_msgpack(value, message);
  channel.send(message);
}

std::vector<Measurement> all_failed(const WorkerRequest& request, Status status,
                                    const std::string& message) {
  return {request.schedules.size(), {.status = status, .message = message}};
}

}  // namespace

Worker::Worker(const Descriptor& workload_file, WorkerOptions options)
    : workload_file_(workload_file), options_(std::move(options)) {}

std::optional<Measurement> Worker::measure(const std::string& schedule, double best_ratio) {
  if (!start()) return std::nullopt;
  const auto reply = ask({.kind = Kind::Measure, .schedules = {schedule}, .best_ratio = best_ratio},
                         trial_timeout());
  return reply ? std::optional(reply->front()) : std::nullopt;
}

std::optional<std::vector<Measurement>> Worker::compare(const std::vector<std::string>& schedules,
                                                        double seconds) {
  if (!start()) return std::nullopt;
  return ask({.kind = Kind::Compare, .schedules = schedules, .seconds = seconds},
             seconds + static_cast<double>(schedules.size()) * trial_timeout());
}

double Worker::elapsed() const { return clock_seconds() - options_.start - lock_.waited_seconds(); }

double Worker::trial_timeout() const { return options_.patience_seconds + 50 * default_seconds_; }

/// False if interrupted.
bool Worker::start() {
  if (process_) return true;
  process_.emplace(options_.program, workload_file_);
  // Nothing is known yet of how long this workload's calls take.
  const auto reply = ask({.kind = Kind::Start,
                          .schedules = {""},
                          .target = options_.target,
                          .threads = options_.threads},
                         std::numeric_limits<double>::infinity());
  if (!reply) return false;
  if (!reply->front().timed()) {
    process_.reset();
    throw Error("cannot tune: {}", reply->front().message);
  }
  default_seconds_ = reply->front().seconds;
  return true;
}

std::optional<std::vector<Measurement>> Worker::ask(const WorkerRequest& request, double timeout) {
  lock_.take_turn();
  send(process_->channel(), request);
  // Waits are counted rather than read from the clock, so a run that is suspended has not hung.
  constexpr int kWaitMilliseconds = 20;
  for (double waited = 0; waited < timeout; waited += kWaitMilliseconds * 1e-3) {
    if (options_.interrupted && options_.interrupted()) {
      process_.reset();
      return std::nullopt;
    }
    lock_.keep_turn(process_->id());
    if (!process_->channel().ready(kWaitMilliseconds)) continue;
    if (const std::optional<std::string> reply = process_->channel().receive()) {
      auto measurements = json::from_msgpack(*reply).get<std::vector<Measurement>>();
      // After a fault on a GPU, every call of that process fails.
      if (std::ranges::count(measurements, Status::Crashed, &Measurement::status) > 0)
        process_.reset();
      return measurements;
    }
    const std::string ending = process_->end();
    process_.reset();
    return all_failed(request, Status::Crashed, "the worker " + ending);
  }
  process_.reset();
  return all_failed(request, Status::TimedOut, fmt::format("no answer in {:.3g} s", timeout));
}

void serve_trials(const Parent& parent) {
  std::optional<Testbed> testbed;
  const auto answer = [&](const WorkerRequest& request) -> std::vector<Measurement> {
    if (request.kind == Kind::Start) {
      testbed.emplace(map_workload_file(parent.shared_file),
                      find_target(request.target, request.threads));
      return {{.seconds = testbed->default_seconds()}};
    }
    if (request.kind == Kind::Compare) return testbed->compare(request.schedules, request.seconds);
    return {testbed->measure(request.schedules.front(), request.best_ratio)};
  };
  while (const std::optional<std::string> message = parent.channel.receive()) {
    const auto request = json::from_msgpack(*message).get<WorkerRequest>();
    try {
      send(parent.channel, answer(request));
    } catch (const std::exception& failure) {
      send(parent.channel, all_failed(request, Status::Crashed, failure.what()));
    }
  }
}

}  // namespace sptune
