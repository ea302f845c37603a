#include "costmodel/networks.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/binary_cross_entropy_with_logits.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/huber_loss.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <numeric>
#include <random>
#include <utility>

namespace sptune {
namespace {

/// The networks count costs in this unit, a change of about a quarter.
constexpr double kCostUnit = 0.25;

template <typename T>
at::Tensor to_tensor(std::vector<T> elements, at::IntArrayRef shape) {
  return at::from_blob(elements.data(), shape, c10::CppTypeToScalarType<T>::value).clone();
}

at::Tensor to_matrix(std::span<const Features> rows) {
  std::vector<float> elements;
  for (const Features& row : rows) elements.insert(elements.end(), row.begin(), row.end());
  return to_tensor(std::move(elements), {std::ssize(rows), std::ssize(rows.front())});
}

std::vector<float> to_vector(const at::Tensor& tensor) {
  const at::Tensor dense = tensor.contiguous();
  const float* first = dense.const_data_ptr<float>();
  return {first, first + dense.numel()};
}

/// Several perceptrons of one hidden layer over the same input, each with a linear path beside
/// it: most of a knob's effect adds to that of the others, and is learnt soonest that way.
class Perceptrons {
 public:
  struct Sizes {
    int64_t count, inputs, hidden, outputs;
  };

  /// `scale` is about what one input adds to an output before any training.
  Perceptrons(Sizes sizes, double scale, std::mt19937_64& random) : sizes_(sizes) {
    at::set_num_threads(1);
    at::globalContext().setFlushDenormal(true);  // Adam's averages decay into them.
    const auto draw = [&](int64_t rows, int64_t columns, double deviation) {
      std::normal_distribution<float> normal(0, static_cast<float>(deviation));
      std::vector<float> elements(rows * columns);
      std::ranges::generate(elements, [&] { return normal(random); });
      return to_tensor(std::move(elements), {rows, columns}).requires_grad_();
    };
    weights_ = {
        draw(sizes.inputs, sizes.count * sizes.outputs, scale),
        draw(sizes.inputs, sizes.count * sizes.hidden, 2 / std::sqrt(sizes.inputs)),
        draw(sizes.count * sizes.hidden, sizes.outputs, 2 * scale / std::sqrt(sizes.hidden))};
    for (size_t i = 0; i < weights_.size(); ++i) {
      initial_[i] = weights_[i].detach().clone();
      mean_[i] = initial_[i].mul(0);
      square_[i] = initial_[i].mul(0);
    }
  }

  /// [batch, inputs] to [batch, count, outputs].
  at::Tensor operator()(const at::Tensor& input) const {
    const auto [count, inputs, hidden, outputs] = sizes_;
    const auto& [linear, first, second] = weights_;
    const at::Tensor active = input.mm(first).relu().view({-1, count, hidden}).transpose(0, 1);
    const at::Tensor mixed = active.bmm(second.view({count, hidden, outputs})).transpose(0, 1);
    return input.mm(linear).view({-1, count, outputs}).add(mixed);
  }

  /// A step of Adam on `loss` plus `anchor` / 2 times the squared distance from the first weights.
  void descend(const at::Tensor& loss, double rate, double anchor) {
    constexpr double kMeanDecay = 0.8;
    constexpr double kSquareDecay = 0.99;
    loss.backward();
    const c10::NoGradGuard no_grad;
    ++steps_;
    const double unbiased_rate =
        rate * std::sqrt(1 - std::pow(kSquareDecay, steps_)) / (1 - std::pow(kMeanDecay, steps_));
    for (size_t i = 0; i < weights_.size(); ++i) {
      at::Tensor gradient = std::exchange(weights_[i].mutable_grad(), {});
      if (anchor > 0) gradient.add_(weights_[i].sub(initial_[i]), anchor);
      mean_[i].lerp_(gradient, 1 - kMeanDecay);
      square_[i].mul_(kSquareDecay).addcmul_(gradient, gradient, 1 - kSquareDecay);
      weights_[i].addcdiv_(mean_[i], square_[i].sqrt().add_(1e-8), -unbiased_rate);
    }
  }

  void copy_weights(const Perceptrons& other) {
    const c10::NoGradGuard no_grad;
    for (size_t i = 0; i < weights_.size(); ++i) weights_[i].copy_(other.weights_[i]);
  }

  const Sizes& sizes() const { return sizes_; }
  int steps() const { return steps_; }

 private:
  Sizes sizes_;
  std::array<at::Tensor, 3> weights_, initial_, mean_, square_;
  int steps_ = 0;
};

Judgers::Scores score_moves(const Perceptrons& network, std::span<const Features> configs) {
  const c10::NoGradGuard no_grad;
  return {network.sizes().count, network.sizes().outputs,
          to_vector(network(to_matrix(configs)).mul(kCostUnit))};
}

}  // namespace

struct Judgers::State {
  State(Perceptrons::Sizes sizes, uint64_t seed)
      : random(seed), online(sizes, 0.02, random), target(sizes, 0.02, random) {
    target.copy_weights(online);
  }

  std::mt19937_64 random;
  Perceptrons online, target;
  std::deque<Transition> replay;
};

Judgers::Judgers(const Space& space, int64_t feature_count, uint64_t seed) {
  int64_t most_values = 0;
  for (const Knob& knob : space) most_values = std::max(most_values, std::ssize(knob.values));
  state_ = std::make_unique<State>(
      Perceptrons::Sizes{
          .count = std::ssize(space), .inputs = feature_count, .hidden = 8, .outputs = most_values},
      seed);
}

Judgers::~Judgers() = default;

Judgers::Scores Judgers::score(std::span<const Features> configs) const {
  return score_moves(state_->online, configs);
}

void Judgers::remember(Transition transition) {
  constexpr size_t kReplaySize = 512;
  if (state_->replay.size() == kReplaySize) state_->replay.pop_front();
  state_->replay.push_back(std::move(transition));
}

void Judgers::learn() {
  constexpr int64_t kBatch = 64;
  constexpr double kDiscount = 0.5;
  constexpr int kStepsPerTarget = 8;
  auto& [random, online, target, replay] = *state_;
  if (replay.empty()) return;

  std::vector<const Transition*> batch;
  std::vector<Features> from;
  std::vector<Features> to;
  for (int64_t i = 0; i < kBatch; ++i) {
    batch.push_back(&replay[random() % replay.size()]);
    from.push_back(batch.back()->from);
    to.push_back(batch.back()->to);
  }
  const Scores next = score_moves(target, to);
  std::vector<int64_t> taken;
  std::vector<float> returns;
  for (int64_t i = 0; i < kBatch; ++i) {
    float best_next = 0;  // A walk may always stop.
    for (const Move move : batch[i]->next_moves) best_next = std::max(best_next, next(i, move));
    taken.push_back(batch[i]->move.knob * next.values + batch[i]->move.value);
    returns.push_back(static_cast<float>((batch[i]->reward + kDiscount * best_next) / kCostUnit));
  }
  const at::Tensor scores =
      online(to_matrix(from)).flatten(1).gather(1, to_tensor(std::move(taken), {kBatch, 1}));
  online.descend(at::huber_loss(scores, to_tensor(std::move(returns), {kBatch, 1})), /*rate=*/0.01,
                 /*anchor=*/0);
  if (online.steps() % kStepsPerTarget == 0) target.copy_weights(online);
}

struct CostModel::State {
  struct Example {
    Features config;
    double cost;
  };

  State(int64_t feature_count, uint64_t seed)
      : random(seed),
        members({.count = 8, .inputs = feature_count, .hidden = 16, .outputs = 1}, 0.4, random) {}

  std::mt19937_64 random;
  Perceptrons members;
  std::vector<Example> examples;  ///< By rising cost.
};

CostModel::CostModel(int64_t feature_count, uint64_t seed)
    : state_(std::make_unique<State>(feature_count, seed)) {}

CostModel::~CostModel() = default;

std::vector<CostModel::Prediction> CostModel::predict(std::span<const Features> configs) const {
  const c10::NoGradGuard no_grad;
  // Training on pairs leaves each member's zero free, so scores count from the best example.
  const State::Example& best = state_->examples.front();
  const at::Tensor scores =
      state_->members(to_matrix(configs)).sub(state_->members(to_matrix({&best.config, 1})));
  const at::Tensor mean = scores.mean(1, /*keepdim=*/true);
  const std::vector<float> means = to_vector(mean);
  const std::vector<float> variances = to_vector(scores.sub(mean).square().mean(1));
  std::vector<Prediction> predictions;
  predictions.reserve(configs.size());
  for (size_t i = 0; i < configs.size(); ++i) {
    predictions.push_back({best.cost + means[i] * kCostUnit, std::sqrt(variances[i]) * kCostUnit});
  }
  return predictions;
}

void CostModel::remember(Features config, double cost) {
  auto& examples = state_->examples;
  examples.insert(std::ranges::upper_bound(examples, cost, {}, &State::Example::cost),
                  {std::move(config), cost});
}

void CostModel::learn() {
  constexpr int64_t kMostExamples = 160;
  constexpr int64_t kPartners = 4;
  constexpr int kSteps = 6;
  auto& [random, members, examples] = *state_;
  if (examples.size() < 2) return;

  // The cheapest examples, whose order matters most, and a sample of the others.
  std::vector<int64_t> chosen(examples.size());
  std::iota(chosen.begin(), chosen.end(), 0);
  const int64_t count = std::min(std::ssize(chosen), kMostExamples);
  std::shuffle(chosen.begin() + count / 2, chosen.end(), random);
  std::vector<Features> configs;
  std::vector<float> scaled_costs;
  for (int64_t i = 0; i < count; ++i) {
    configs.push_back(examples[chosen[i]].config);
    scaled_costs.push_back(static_cast<float>(examples[chosen[i]].cost / kCostUnit));
  }
  const at::Tensor input = to_matrix(configs);
  const at::Tensor costs = to_tensor(std::move(scaled_costs), {count, 1});

  for (int step = 0; step < kSteps; ++step) {
    std::vector<int64_t> drawn(kPartners * count);
    std::ranges::generate(drawn, [&] { return state_->random() % count; });
    const at::Tensor partners = to_tensor(std::move(drawn), {kPartners * count});
    const auto differences = [&](const at::Tensor& values) {
      return values.sub(values.index_select(0, partners).view({kPartners, count, -1}));
    };
    // The label of a pair is soft: near-ties teach little, and a very slow config counts for no
    // more than a slow one. It also makes differences of scores estimate those of costs.
    const at::Tensor logits = differences(members(input).squeeze(2));
    const at::Tensor labels = differences(costs).sigmoid().expand_as(logits);
    members.descend(
        at::binary_cross_entropy_with_logits(logits, labels, {}, {}, at::Reduction::Sum),
        /*rate=*/0.02, /*anchor=*/0.12);
  }
}

}  // namespace sptune
