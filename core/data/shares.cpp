#include "core/data/shares.h"

#include <omp.h>
#include <pthread.h>

#include <algorithm>

namespace sptune {
namespace {

// A forked child would wait for ever on its parent's pool of threads. With the pool ended before
// the fork, each process starts its own when it next needs one. This serves kernels too.
[[maybe_unused]] const int kForkHandler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);

int team_size(int threads) { return threads > 0 ? threads : omp_get_max_threads(); }

}  // namespace

int shares_for(int64_t steps, int threads) {
  constexpr int64_t kLeastSteps = 1 << 14;
  if (steps < 2 * kLeastSteps) return 1;
  return static_cast<int>(std::min<int64_t>(steps / kLeastSteps, team_size(threads)));
}

void in_shares(int shares, int64_t count, const ShareWork& work, int threads) {
  if (shares == 1) {
    work(0, 0, count);
    return;
  }
  // The whole team, since OpenMP ends the threads that a smaller one leaves out.
#pragma omp parallel for num_threads(team_size(threads)) schedule(static, 1)
  for (int share = 0; share < shares; ++share) {
    work(share, count * share / shares, count * (share + 1) / shares);
  }
}

}  // namespace sptune
