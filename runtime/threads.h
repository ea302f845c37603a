// Runs tasks on OpenMP's threads, which are also PyTorch's when both are in one process.
#pragma once

#include <cstdint>

#include "codegen/kernel.h"

namespace sptune {

/// Calls `launch` for each task in [0, tasks). Thread t of `threads` gets the arguments that begin
/// t * `stride` after `arguments`. If there are more tasks than threads, each goes to the next free
/// thread. Works in a forked child too.
void run_tasks(int threads, int64_t tasks, LaunchFunction launch, const Argument* arguments,
               size_t stride);

}  // namespace sptune
