// Threads that shuffle or share memory must reach those statements together. So each lies outside
// the loops that are bound to the threads which take part in it.
#include <algorithm>

#include "core/error.h"
#include "core/target.h"
#include "schedule/geometry.h"
#include "schedule/steps/steps.h"

namespace sptune {
namespace {

void verify_shuffled(const Tables& tables, const StageTable& stage, const Loop& loop) {
  const auto refuse = [&](std::string_view reason) {
    throw Error("cannot `bind {} {}`: {}", loop.name, kThreadIndex[loop.axis], reason);
  };
  if (!loop.factored) refuse("it reduces; rfactor it too");
  for (const StageTable* inner = &stage; inner->attachment;) {
    const StageTable& host =
        *std::ranges::find(tables.stages, inner->attachment->host, &StageTable::name);
    for (const Loop& outer : std::span(host.loops).first(host.depth_of(*inner->attachment))) {
      if (outer.kind != LoopKind::Threads || outer.axis != loop.axis) continue;
      refuse(
          fmt::format("it lies inside {} of {}, which has those threads", outer.name, host.name));
    }
    inner = &host;
  }
}

/// Gives the elements of the copies.
int64_t verify_shared(const StageTable& stage, const CacheRead& cache) {
  const auto refuse = [&](const Loop& loop, std::string_view reason) {
    throw Error("cannot `cache_read {} {} shared`: {} {}", cache.buffer, cache.loop, loop.name,
                reason);
  };
  const size_t depth = stage.depth_inside(cache.loop);
  for (size_t index = 0; index < stage.loops.size(); ++index) {
    const Loop& loop = stage.loops[index];
    if (loop.kind == LoopKind::Threads && index < depth) {
      refuse(loop, "is bound to threads, which fetch the copy together; reorder it inside");
    }
    if (loop.kind == LoopKind::Blocks && index >= depth) {
      refuse(loop, "is bound to blocks, which each have their own copy; reorder it outside");
    }
  }
  int64_t elements = 0;
  for (const Expr& read : reads_of(stage.body(), cache.buffer)) {
    int64_t points = 1;
    for (const Loop& loop : loops_behind(stage, read, depth)) {
      if (loop.of_layout || !loop.limit) refuse(loop, "has a length that depends on the graph");
      points *= std::min(*loop.limit, kMaxSharedBytes);
      if (points >= kMaxSharedBytes) refuse(loop, "makes it larger than a block's shared memory");
    }
    elements += *as_constant(product(SharedCopy(stage, read, depth).shape));
  }
  return elements;
}

}  // namespace

void verify_on_gpu(const Tables& tables, const StageTable& stage) {
  for (const Loop& loop : stage.loops) {
    if (loop.kind == LoopKind::Threads && loop.reduces) verify_shuffled(tables, stage, loop);
  }
  int64_t bytes = 0;
  for (const CacheRead& cache : stage.cache_reads) {
    if (!cache.shared) continue;
    // Each copy starts on 16 bytes.
    bytes += verify_shared(stage, cache) * byte_size(compute_type(tables.workload->dtype)) +
             16 * std::ssize(reads_of(stage.body(), cache.buffer));
  }
  if (bytes > kMaxSharedBytes) {
    throw Error("a block would need {} bytes of shared memory, more than {}", bytes,
                kMaxSharedBytes);
  }
  if (!stage.attachment && geometry_of(tables, stage) && stage.share) {
    throw Error("{} is bound to the threads of a CPU, but also uses a GPU", stage.name);
  }
}

}  // namespace sptune
