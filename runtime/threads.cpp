#include "runtime/threads.h"

#include <omp.h>

#include <atomic>

namespace sptune {

void run_tasks(int threads, int64_t tasks, LaunchFunction launch, const Argument* arguments,
               size_t stride) {
  if (threads == 1 || tasks == 1) {
    for (int64_t task = 0; task < tasks; ++task) launch(arguments, task, tasks);
    return;
  }
  // Each cache line that threads pass between them costs a tenth of a microsecond, so they get
  // their values in one, and touch the counter only if there are tasks to spare.
  std::atomic<int64_t> handed_out = 0;
#pragma omp parallel num_threads(threads) firstprivate(tasks, launch, arguments, stride)
  {
    // A thread starts with the task of its own number, and so finds its rows in its cache again.
    const int thread = omp_get_thread_num();
    const int team = omp_get_num_threads();
    const bool has_spare = tasks > team;
    for (int64_t task = thread; task < tasks; task = has_spare ? team + handed_out++ : tasks) {
      launch(arguments + thread * stride, task, tasks);
    }
  }
}

}  // namespace sptune
