#include "machine.h"

#include <benchmark/benchmark.h>

#include <algorithm>

#include "core/data/tensor.h"
#include "native.h"
#include "timing.h"

namespace sptune {
namespace {

/// Independent sums: enough to hide the latency of two pipelines, and few enough for the registers.
constexpr int kChains = 12;
constexpr int kRepetitions = 7;

template <typename Body>
double time_on_threads(int threads, Body body) {
  const Rival rival = {"limit", [&] {
#pragma omp parallel for num_threads(threads) schedule(static)
                         for (int thread = 0; thread < threads; ++thread) body(thread);
                       }};
  return time_rivals({&rival, 1}, kRepetitions).at(rival.name);
}

/// Applies `step(sum, number)` to each chain in turn, `steps` times in all.
template <typename Step>
void run_chains(int64_t steps, Step step) {
  Floats sums[kChains];
  for (int chain = 0; chain < kChains; ++chain) sums[chain] = Floats{} + static_cast<float>(chain);
  for (int64_t first = 0; first < steps; first += kChains) {
#pragma GCC unroll 16
    for (int chain = 0; chain < kChains; ++chain) sums[chain] = step(sums[chain], first + chain);
  }
  Floats total = {};
  for (const Floats& sum : sums) total += sum;
  benchmark::DoNotOptimize(total);
}

double measure_flops(int threads) {
  constexpr int64_t kSteps = int64_t{kChains} << 20;
  const double seconds = time_on_threads(threads, [](int) {
    run_chains(kSteps, [](Floats sum, int64_t) { return sum * 0.75F + 1.1F; });
  });
  return 2.0 * kLanes * kSteps * threads / seconds;
}

double measure_bandwidth(int threads, int64_t bytes) {
  constexpr int64_t kLeastBytes = 64 << 20;
  const int64_t vectors = bytes / threads / int64_t{sizeof(Floats)} / kChains * kChains;
  const int64_t passes = std::max<int64_t>(1, kLeastBytes / bytes);
  const Tensor buffer = allocate_tensor(DType::F32, {threads, vectors, kLanes});
  std::ranges::fill(buffer.elements<float>(), 1.0F);
  const double seconds = time_on_threads(threads, [&](int thread) {
    const Floats* own = static_cast<const Floats*>(buffer.data) + thread * vectors;
    for (int64_t pass = 0; pass < passes; ++pass) {
      run_chains(vectors, [own](Floats sum, int64_t k) { return sum + own[k]; });
    }
  });
  return static_cast<double>(buffer.bytes() * passes) / seconds;
}

}  // namespace

Limits measure_limits(const Target& target) {
  const int64_t l2 = target.l2_bytes * target.threads;
  return {measure_flops(target.threads),
          {{"L2", l2, measure_bandwidth(target.threads, l2 / 2)},
           {"L3", target.l3_bytes, measure_bandwidth(target.threads, target.l3_bytes / 3)},
           {"memory", INT64_MAX, measure_bandwidth(target.threads, 16 * target.l3_bytes)}}};
}

}  // namespace sptune
