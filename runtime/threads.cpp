#include "runtime/threads.h"

#include <omp.h>
#include <pthread.h>

#include <atomic>

namespace sptune {
namespace {

// A forked child would wait for ever on its parent's pool of threads. With the pool ended before
// the fork, each process starts its own when it next needs one.
[[maybe_unused]] const int kForkHandler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);

}  // namespace

void run_tasks(int threads, int64_t tasks, const std::function<void(int64_t, int)>& run) {
  if (threads == 1 || tasks == 1) {
    for (int64_t task = 0; task < tasks; ++task) run(task, 0);
    return;
  }
  std::atomic<int64_t> handed_out = 0;
#pragma omp parallel num_threads(threads)
  {
    // A thread starts with the task of its own number, and so finds its rows in its cache again.
    const int thread = omp_get_thread_num();
    for (int64_t task = thread; task < tasks; task = omp_get_num_threads() + handed_out++) {
      run(task, thread);
    }
  }
}

}  // namespace sptune
