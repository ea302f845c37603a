// Runs tasks on OpenMP's threads, which are also PyTorch's when both are in one process.
#pragma once

#include <cstdint>
#include <functional>

namespace sptune {

/// Calls `run(task, thread)` for each task in [0, tasks), with `thread` in [0, threads). If there
/// are more tasks than threads, each goes to the next free thread. Works in a forked child too.
void run_tasks(int threads, int64_t tasks, const std::function<void(int64_t, int)>& run);

}  // namespace sptune
