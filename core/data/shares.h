// Loops over arrays on OpenMP's threads, which are also PyTorch's when both are in one process.
// They work in a forked child too.
#pragma once

#include <cstdint>
#include <functional>

namespace sptune {

/// How many of `threads` are worth waking for so many steps of about a nanosecond each. With 0,
/// they are as many as OpenMP would use.
int shares_for(int64_t steps, int threads = 0);

/// It may not throw, unless there is only one share.
using ShareWork = std::function<void(int share, int64_t first, int64_t end)>;

/// Calls `work` for equal parts of [0, count), each on one of `threads`.
void in_shares(int shares, int64_t count, const ShareWork& work, int threads = 0);

}  // namespace sptune
