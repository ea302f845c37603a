// The steps that fuse stages: `inline` and `compute_at`.
#include <algorithm>

#include "core/error.h"
#include "schedule/steps/steps.h"

namespace sptune {
namespace {

/// Inlining can double an expression with every step.
constexpr int64_t kMaxNodes = 10'000;

/// Of a `Stage`, constant or not.
template <typename AnyStage>
auto expressions_of(AnyStage& stage) {
  std::vector exprs = {&stage.value};
  if (auto& reduction = stage.reduction) {
    exprs.insert(exprs.end(), {&reduction->guard, &reduction->body});
    if (reduction->start) exprs.push_back(&*reduction->start);
    if (reduction->count) exprs.push_back(&*reduction->count);
  }
  return exprs;
}

std::vector<Expr> reads_in(const Stage& stage, std::string_view operand) {
  std::vector<Expr> reads;
  for (const Expr* expr : expressions_of(stage)) {
    for (const Expr& read : reads_of(*expr, operand)) reads.push_back(read);
  }
  return reads;
}

void require_temporary(const Tables& tables, const std::string& name) {
  if (tables.program.operand(name).role != Role::Temporary) {
    throw Error("{} is an output, and has to be stored in full", name);
  }
}

bool same_cursor(const Cursor& own, const Cursor* other) {
  return other && own.variable == other->variable && own.loops == other->loops &&
         own.coordinate == other->coordinate && own.slot == other->slot;
}

/// The producer's variables at which all of `readers` read it: only these can be fixed.
Names shared_variables(const Tables& tables, const StageTable& producer,
                       const std::vector<const StageTable*>& readers) {
  Names shared;
  for (size_t axis = 0; axis < tables.source_of(producer).variables.size(); ++axis) {
    const Cursor& own = producer.cursors[axis];
    const auto reads_at_it = [&](const StageTable* reader) {
      return same_cursor(own, reader->cursor(own.variable.name)) &&
             std::ranges::all_of(
                 reads_in(tables.source_of(*reader), producer.name),
                 [&](const Expr& read) { return read->args[axis] == var(own.variable.name); });
    };
    if (std::ranges::all_of(readers, reads_at_it)) shared.insert(own.variable.name);
  }
  return shared;
}

/// Keeps of `loops` those that `host` runs for `reader`, which must lie somewhere inside it.
void keep_fixed_for(Tables& tables, const StageTable& reader, const StageTable& host,
                    Names& loops) {
  for (const StageTable* inner = &reader; inner != &host;) {
    if (!inner->attachment) {
      throw Error("its reader {} is not computed inside {}; place that first", reader.name,
                  host.name);
    }
    std::erase_if(loops, [&](const std::string& loop) { return !inner->is_fixed(loop); });
    inner = &tables.stage(inner->attachment->host);
  }
}

}  // namespace

std::vector<Stage>::iterator find_stage(Tables& tables, const Step& step) {
  std::vector<Stage>& stages = tables.program.stages;
  const auto found =
      step.stage.empty() ? stages.end() - 1 : std::ranges::find(stages, step.stage, &Stage::target);
  if (found == stages.end()) {
    throw Error("there is no stage {}; the stages are {}", step.stage,
                list_of(stages, &Stage::target));
  }
  return found;
}

namespace steps {

void inline_stage(Tables& tables, const Step& step) {
  std::vector<Stage>& stages = tables.program.stages;
  const auto found = find_stage(tables, step);
  require_temporary(tables, found->target);
  if (found->reduction) throw Error("{} has a reduction; use compute_at", found->target);
  const Stage producer = *found;
  stages.erase(found);

  const auto expand = [&](const Expr& node) {
    if (node->op != Op::Load || node->name != producer.target) return node;
    Bindings arguments;
    for (size_t axis = 0; axis < node->args.size(); ++axis) {
      arguments[producer.variables[axis].name] = node->args[axis];
    }
    return to_real(substitute(producer.value, arguments));
  };
  for (Stage& stage : stages) {
    for (Expr* expr : expressions_of(stage)) {
      *expr = rewrite(*expr, expand);
      int64_t nodes = 0;
      visit(*expr, [&](const Expr&) {
        if (++nodes > kMaxNodes)
          throw Error("{} would grow past {} terms", stage.target, kMaxNodes);
      });
    }
  }
}

void compute_at(Tables& tables, const Step& step) {
  StageTable& producer = tables.stage(step.stage);
  const StageTable& host = tables.stage(step.arguments[0]);
  require_temporary(tables, producer.name);
  if (producer.attachment) throw Error("{} is placed already", producer.name);
  if (&host <= &producer) throw Error("{} does not come after {}", host.name, producer.name);
  if (tables.hits.contains(host.name) && !host.walks_hits)
    throw Error("skip_misses makes two stages of {}", host.name);
  if (const auto guests = tables.guests_of(producer); !guests.empty()) {
    throw Error("{} is computed inside {}; place hosts first", guests[0]->name, producer.name);
  }
  for (const Cursor& cursor : producer.cursors) {
    if (!cursor.layout.empty() && tables.layouts.at(cursor.layout).hub_entries > 0) {
      throw Error("split_hubs shares the rows of {} between threads", cursor.layout);
    }
  }

  Names outside = host.attachment ? host.attachment->fixed : Names{};
  for (const Loop& loop : std::span(host.loops).first(host.index_of(step.arguments[1]) + 1)) {
    outside.insert(loop.name);
  }
  std::vector<const StageTable*> readers;
  for (const StageTable& other : tables.stages) {
    if (reads_in(tables.source_of(other), producer.name).empty()) continue;
    keep_fixed_for(tables, other, host, outside);
    readers.push_back(&other);
  }

  // A loop can go to the host if the loops of its variable's path, and its own before it, have.
  Attachment attachment{host.name, {}, shared_variables(tables, producer, readers)};
  for (const Cursor& cursor : producer.cursors) {
    if (!attachment.shared.contains(cursor.variable.name) ||
        !same_cursor(cursor, host.cursor(cursor.variable.name))) {
      continue;
    }
    for (const std::string& loop : cursor.loops) {
      if (!outside.contains(loop)) break;
      const auto is_fixed = [&](const Loop& outer) {
        return outer.name == loop || attachment.fixed.contains(outer.name);
      };
      if (!std::ranges::all_of(loops_behind(producer, var(loop), 0), is_fixed)) break;
      attachment.fixed.insert(loop);
    }
  }
  producer.attachment = std::move(attachment);
  std::erase_if(producer.loops, [&](const Loop& loop) { return producer.is_fixed(loop.name); });
}

}  // namespace steps
}  // namespace sptune
