#include "schedule/nest/passes.h"

namespace sptune {
namespace {

/// The iteration at which the share of `task` begins.
Expr share_begin(const For& loop, Share share, const Expr& task) {
  const Expr tasks = var(kTasks);
  if (share == Share::Rows || !loop.work)
    return loop.begin + (loop.end - loop.begin) * task / tasks;
  const auto work_at = [&](const Expr& iteration) {
    return substitute(*loop.work, {{loop.variable, iteration}});
  };
  const Expr goal = work_at(loop.begin) + (work_at(loop.end) - work_at(loop.begin)) * task / tasks;
  const Expr at = var("task.at");
  const Expr found =
      make(Op::Search, {loop.begin, loop.end, less_equal(goal, work_at(at))}, at->name);
  return select(less(task, tasks), found, loop.end);
}

}  // namespace

void divide_shares(LoopNest& nest) {
  for (Launch& launch : nest.launches) {
    visit(launch.body, [&](Stmt& stmt) {
      auto* loop = std::get_if<For>(&stmt);
      if (!loop || loop->kind != LoopKind::Parallel) return;
      const Expr begin = share_begin(*loop, *launch.share, var(kTask));
      loop->end = share_begin(*loop, *launch.share, var(kTask) + 1);
      loop->begin = begin;
    });
  }
}

}  // namespace sptune
