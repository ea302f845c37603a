// Memory for tensors and workspaces. Large blocks lie on huge pages and are reused once freed, so
// that an output allocated on every call does not pay for page faults on every call.
#pragma once

#include <cstdint>
#include <memory>

namespace sptune {

/// Aligned to a cache line, and not initialised. Throws std::bad_alloc.
std::shared_ptr<void> allocate_bytes(int64_t bytes);

}  // namespace sptune
