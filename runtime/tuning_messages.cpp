#include "runtime/tuning_messages.h"

#include <nlohmann/json.hpp>

#include "core/error.h"

template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& to, const std::optional<T>& from) {
    if (from) to = *from;
  }
  static void from_json(const json& from, std::optional<T>& to) {
    if (!from.is_null()) to = from.get<T>();
  }
};

namespace sptune {

using nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TuneOptions, db, graph_name, target, threads, trials, seconds,
                                   strategy, seed, calls, size_class, progress)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TuneResult, schedule, time_us, default_time_us, spread, cpu_wait,
                                   pack_seconds, packed_bytes, trials, failures, earlier_trials,
                                   seconds, interrupted)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrainOptions, logs, gpu, fresh, seed, output, folds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RankingScore, op, network, workloads, first_pick, best_of_five,
                                   median_trial, pairs_in_order)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrainResult, graphs, workloads, trials, scores)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TuneRequest, options, start, training)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TuneReply, result, trained, error)

namespace {

std::string message_of(const json& value) {
  std::string message;
  json::to_msgpack(value, message);
  return message;
}

}  // namespace

std::string encode(const TuneRequest& request) { return message_of(request); }
std::string encode(const TuneReply& reply) { return message_of(reply); }

TuneRequest decode_tune_request(const std::string& message) { return json::from_msgpack(message); }

TuneReply final_reply(ChildProcess& tuner, std::string_view aftermath) {
  const std::optional<std::string> message = tuner.channel().receive();
  const std::string ending = tuner.end();
  if (!message) throw Error("the tuner {}{}", ending, aftermath);
  TuneReply reply = json::from_msgpack(*message);
  if (!reply.error.empty()) throw Error("{}", reply.error);
  return reply;
}

}  // namespace sptune
