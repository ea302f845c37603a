// Times work on a GPU by the GPU's own clock.
#pragma once

#include <functional>

namespace sptune {

/// The seconds of one call of `queue`, which puts work on the GPU's default stream. The stream is
/// held until the calls are queued, so the host's cost of launching is left out, and short calls
/// are timed several in a row. Caches are as the work before has left them. Throws `Error` on a
/// fault.
double time_on_gpu(int ordinal, const std::function<void()>& queue);

}  // namespace sptune
