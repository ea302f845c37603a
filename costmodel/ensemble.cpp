#include "costmodel/ensemble.h"

#include <ATen/ops/baddbmm.h>
#include <ATen/ops/binary_cross_entropy_with_logits.h>
#include <ATen/ops/silu.h>
#include <torch/optim/adamw.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>
#include <utility>

#include "costmodel/tensors.h"

namespace sptune {
namespace {

constexpr int64_t kMembers = Ensemble::kMembers;
constexpr int64_t kHidden = Ensemble::kHidden;
/// The networks count costs in this unit. A pair that differs by several is simply in order.
constexpr double kCostUnit = 0.15;

using Weights = std::array<at::Tensor, 5>;

std::array<std::array<int64_t, 3>, 5> weight_shapes(int64_t inputs) {
  return {{{kMembers, inputs, kHidden},
           {kMembers, kHidden, kHidden},
           {kMembers, kHidden, 1},
           {kMembers, 1, kHidden},
           {kMembers, 1, kHidden}}};
}

Weights weights_of(const Ensemble& ensemble) {
  Weights weights;
  const auto shapes = weight_shapes(ensemble.inputs());
  for (size_t i = 0; i < weights.size(); ++i)
    weights[i] = to_tensor(ensemble.weights[i], shapes[i]);
  return weights;
}

void append_scaled(std::vector<float>& rows, const Features& features, const Ensemble& ensemble) {
  for (int64_t i = 0; i < ensemble.inputs(); ++i) {
    const float clamped = std::clamp(features[i], ensemble.least[i], ensemble.most[i]);
    rows.push_back((clamped - ensemble.mean[i]) / ensemble.deviation[i]);
  }
}

/// [member, trial, input] to [member, trial].
at::Tensor forward(const Weights& weights, const at::Tensor& input) {
  const auto& [first, second, third, first_bias, second_bias] = weights;
  const at::Tensor hidden = at::silu(at::baddbmm(first_bias, input, first));
  return hidden.add(at::silu(at::baddbmm(second_bias, hidden, second))).bmm(third).squeeze(2);
}

/// Draws batches in which each member has a few trials of each of a few workloads.
class Batches {
 public:
  static constexpr int64_t kWorkloads = 12;
  static constexpr int64_t kTrials = 8;

  Batches(const Ensemble& ensemble, std::span<const Examples> workloads, uint64_t seed)
      : random_(seed) {
    std::vector<float> rows;
    std::vector<float> costs;
    for (Examples examples : workloads) {
      std::ranges::sort(examples, {}, &Example::cost);
      starts_.push_back(std::ssize(costs));
      for (const Example& example : examples) {
        append_scaled(rows, example.features, ensemble);
        costs.push_back(static_cast<float>(example.cost / kCostUnit));
      }
    }
    starts_.push_back(std::ssize(costs));
    inputs_ = to_tensor(rows, {std::ssize(costs), ensemble.inputs()});
    costs_ = to_tensor(costs, {std::ssize(costs)});
  }

  /// The inputs as [member, trial, input], and the costs.
  std::pair<at::Tensor, at::Tensor> next() {
    std::vector<int64_t> drawn;
    for (int64_t group = 0; group < kMembers * kWorkloads; ++group) {
      const size_t workload = random_() % (starts_.size() - 1);
      const auto count = static_cast<double>(starts_[workload + 1] - starts_[workload]);
      for (int64_t trial = 0; trial < kTrials; ++trial) {
        const double place = std::pow(std::uniform_real_distribution()(random_), 1.5);
        drawn.push_back(starts_[workload] + static_cast<int64_t>(place * count));
      }
    }
    const at::Tensor indices = to_tensor(drawn, {std::ssize(drawn)});
    return {inputs_.index_select(0, indices).view({kMembers, kWorkloads * kTrials, -1}),
            costs_.index_select(0, indices)};
  }

 private:
  std::mt19937_64 random_;
  std::vector<int64_t> starts_;  ///< Of each workload's trials, which go by rising cost.
  at::Tensor inputs_, costs_;
};

/// The label of a pair is soft: near-ties teach little, and a very slow trial counts for no more
/// than a slow one. It also makes differences of scores estimate those of costs.
at::Tensor pair_loss(const at::Tensor& scores, const at::Tensor& costs) {
  const auto differences = [](const at::Tensor& values) {
    return values.view({-1, Batches::kTrials, 1}).sub(values.view({-1, 1, Batches::kTrials}));
  };
  return at::binary_cross_entropy_with_logits(differences(scores), differences(costs).sigmoid());
}

}  // namespace

bool Ensemble::is_whole() const {
  const auto holds = [](const std::vector<float>& part, int64_t size) {
    return std::ssize(part) == size &&
           std::ranges::all_of(part, [](float x) { return std::isfinite(x); });
  };
  const auto shapes = weight_shapes(inputs());
  for (size_t i = 0; i < weights.size(); ++i) {
    if (!holds(weights[i], shapes[i][0] * shapes[i][1] * shapes[i][2])) return false;
  }
  return holds(least, inputs()) && holds(most, inputs()) && holds(mean, inputs()) &&
         holds(deviation, inputs()) && std::ranges::equal(least, most, std::less_equal()) &&
         std::ranges::all_of(deviation, [](float x) { return x > 0; });
}

std::vector<Ensemble::Scores> Ensemble::score(std::span<const Features> trials) const {
  if (trials.empty()) return {};
  use_one_thread();
  std::vector<float> rows;
  for (const Features& features : trials) append_scaled(rows, features, *this);
  const at::Tensor input = to_tensor(rows, {1, std::ssize(trials), inputs()});
  const std::vector<float> flat = to_vector<float>(
      forward(weights_of(*this), input.expand({kMembers, -1, -1})).mul(kCostUnit).t());
  std::vector<Scores> scores(trials.size());
  for (int64_t i = 0; i < std::ssize(scores); ++i)
    std::copy_n(&flat[i * kMembers], kMembers, scores[i].begin());
  return scores;
}

Ensemble untrained_ensemble(int64_t inputs, std::span<const Examples> workloads, uint64_t seed) {
  std::vector<float> rows;
  for (const Examples& examples : workloads) {
    for (const Example& example : examples)
      rows.insert(rows.end(), example.features.begin(), example.features.begin() + inputs);
  }
  const at::Tensor all = to_tensor(rows, {std::ssize(rows) / inputs, inputs});
  const at::Tensor mean = all.mean(0);
  // The floor keeps a rare flag from shouting.
  Ensemble ensemble{.least = to_vector<float>(all.amin(0)),
                    .most = to_vector<float>(all.amax(0)),
                    .mean = to_vector<float>(mean),
                    .deviation = to_vector<float>(all.sub(mean).square().mean(0).sqrt().add(0.1))};
  std::mt19937_64 random(seed);
  const auto shapes = weight_shapes(inputs);
  for (size_t i = 0; i < shapes.size(); ++i) {
    const auto [members, from, to] = shapes[i];
    std::normal_distribution<float> normal(0, 0.5F / std::sqrt(static_cast<float>(from)));
    ensemble.weights[i].resize(members * from * to);
    std::ranges::generate(ensemble.weights[i], [&] { return normal(random); });
  }
  return ensemble;
}

Ensemble trained(Ensemble ensemble, std::span<const Examples> workloads, const Lesson& lesson) {
  if (workloads.empty()) return ensemble;
  use_one_thread();
  Batches batches(ensemble, workloads, lesson.seed);
  Weights weights = weights_of(ensemble);
  for (const at::Tensor& part : weights) part.requires_grad_();
  torch::optim::AdamW adam(std::vector(weights.begin(), weights.end()),
                           torch::optim::AdamWOptions().betas({0.9, 0.99}).weight_decay(0.3));
  for (int step = 1; step <= lesson.steps; ++step) {
    // The rate falls along a cosine.
    adam.param_groups().front().options().set_lr(
        lesson.rate * (1 + std::cos(std::numbers::pi * step / (lesson.steps + 1))) / 2);
    const auto [inputs, costs] = batches.next();
    adam.zero_grad();
    pair_loss(forward(weights, inputs), costs).backward();
    adam.step();
  }
  for (size_t i = 0; i < weights.size(); ++i)
    ensemble.weights[i] = to_vector<float>(weights[i].detach());
  return ensemble;
}

}  // namespace sptune
