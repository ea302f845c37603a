// Which stages search ahead of time, which are inlined, and which share one visit to each row.
#include <algorithm>

#include "schedule/positions/located.h"
#include "schedule/templates/choices.h"
#include "schedule/templates/gpu/choose.h"
#include "schedule/templates/stage_shape.h"

namespace sptune {
namespace {

/// For each entry, in a table that keeps the misses of a look-up too.
constexpr int64_t kMostKeptPoints = 16;

bool reads(const Stage& stage, const std::string& operand) {
  return std::ranges::any_of(all_expressions(stage),
                             [&](const Expr& expr) { return !reads_of(expr, operand).empty(); });
}

/// Whether the reduction reads something that is the same for every value of its first variable.
/// Such a stage gains more from tiling that variable than from fusion.
bool reuses_across_rows(const Stage& stage) {
  if (!stage.reduction || std::ranges::any_of(all_variables(stage), [](const Variable& v) {
        return v.walk.has_value();
      })) {
    return false;
  }
  bool found = false;
  visit(stage.reduction->body, [&](const Expr& node) {
    found = found || (node->op == Op::Load && !depends_on(node, stage.variables[0].name));
  });
  return found;
}

/// The outermost stage around the first reader of `name`.
const StageTable* outermost_reader(Tables& tables, const std::string& name) {
  for (const Stage& stage : tables.program.stages) {
    if (!reads(stage, name)) continue;
    const StageTable& reader = tables.stage(stage.target);
    return reader.attachment ? &tables.stage(reader.attachment->host) : &reader;
  }
  return nullptr;
}

/// Computes the stage inside the first loop of what reads it, if the two can share that loop.
void attach(Draft& draft, const Stage& stage, const Target& target) {
  const StageTable* host = outermost_reader(draft.tables(), stage.target);
  if (!host || stage.variables.empty()) return;
  const Stage& outer = draft.tables().source_of(*host);
  if (outer.variables.empty() || reuses_across_rows(stage) || reuses_across_rows(outer)) return;
  if (target.gpu) {
    attach_to_team(draft, stage, outer);
    return;
  }
  const std::string& row = outer.variables[0].name;
  Draft attached = draft;
  if (attached.try_add({stage.target, "compute_at", {host->name, row}}) &&
      attached.tables().stage(stage.target).is_fixed(row)) {
    draft = std::move(attached);
  }
}

}  // namespace

void choose_look_ups(Draft& draft, Choices& choices, const Target& target) {
  const Workload& workload = *draft.tables().workload;
  for (const Stage& stage : workload.program.stages) {
    for (const auto& [name, structure] : workload.structures) {
      const Step locate{stage.target, "locate", {name}};
      const Step skip{stage.target, "skip_misses", {name}};
      if (look_ups_of(workload.program, stage, name).empty() || !Draft(draft).try_add(locate))
        continue;
      const bool skips = !target.gpu && Draft(draft).try_add(skip);
      if ((skips || find_look_up(workload, stage.target, name).points <= kMostKeptPoints) &&
          choices.choose({stage.target + ".locate", {0, 1}, false, true}, 0) == 1) {
        draft.add(skips ? skip : locate);
      }
    }
  }
}

void choose_inlining(Draft& draft, Choices& choices, const Target& target) {
  const Program& program = draft.tables().workload->program;
  for (const Stage& stage : program.stages) {
    // A GPU's threads have no room for a row's entries, and recompute sooner than they reload.
    const bool recomputed = target.gpu && program.operand(stage.target).levels > 0;
    const bool cheap = !stage.reduction && (recomputed || count_functions(stage.value) == 0);
    if (cheap && program.operand(stage.target).role == Role::Temporary &&
        choices.choose({stage.target + ".inline", {0, 1}}, recomputed ? 1 : 0) == 1) {
      draft.try_add({stage.target, "inline"});
    }
  }
}

void choose_attachments(Draft& draft, Choices& choices, const Target& target) {
  Draft fused = draft;
  const std::vector<Stage>& stages = draft.tables().program.stages;
  std::for_each(stages.rbegin(), stages.rend(),
                [&](const Stage& stage) { attach(fused, stage, target); });
  if (fused.schedule() != draft.schedule() && choices.choose({"fuse", {0, 1}}, 1) == 1) {
    draft = std::move(fused);
  }
}

}  // namespace sptune
