// The table of steps, which drives parsing, checking and applying them.
#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/io/words.h"
#include "schedule/steps/steps.h"

namespace sptune {
namespace {

constexpr auto kVerbs = std::to_array<Verb>({
    {"row_order", "STRUCTURE natural|community", Phase::Program, steps::row_order},
    {"row_ranges", "STRUCTURE COUNT", Phase::Program, steps::row_ranges},
    {"sort_degrees", "STRUCTURE WINDOW", Phase::Program, steps::sort_degrees},
    {"row_groups", "STRUCTURE 2|4 SAVING", Phase::Program, steps::row_groups},
    {"degree_buckets", "STRUCTURE COUNT", Phase::Program, steps::degree_buckets},
    {"split_hubs", "STRUCTURE ENTRIES", Phase::Program, steps::split_hubs},
    {"column_blocks", "STRUCTURE COUNT", Phase::Program, steps::column_blocks},
    {"windows", "STRUCTURE GROUPS", Phase::Program, steps::windows},
    {"narrow_indices", "STRUCTURE", Phase::Program, steps::narrow_indices},
    {"factor_values", "STRUCTURE", Phase::Program, steps::factor_values},
    {"locate", "OPERAND", Phase::Program, steps::locate},
    {"skip_misses", "OPERAND", Phase::Program, steps::skip_misses},
    {"inline", "", Phase::Program, steps::inline_stage},
    {"compute_at", "STAGE LOOP", Phase::Stages, steps::compute_at},
    {"split", "LOOP FACTOR -> OUTER INNER", Phase::Loops, steps::split},
    {"reorder", "LOOP LOOP ...", Phase::Loops, steps::reorder},
    {"fuse", "OUTER INNER -> LOOP", Phase::Loops, steps::fuse},
    {"bind", "LOOP rows|entries|dynamic|block.x|vthread.x|thread.x", Phase::Loops, steps::bind},
    {"unroll", "LOOP", Phase::Loops, steps::unroll},
    {"vectorize", "LOOP", Phase::Loops, steps::vectorize},
    {"rfactor", "LOOP", Phase::Loops, steps::rfactor},
    {"reduce_once", "LOOP WITHIN", Phase::Loops, steps::reduce_once},
    {"cache_read", "OPERAND LOOP [shared]", Phase::Loops, steps::cache_read},
    {"cache_write", "LOOP", Phase::Loops, steps::cache_write},
    {"prefetch", "OPERAND LOOP DISTANCE", Phase::Loops, steps::prefetch},
    {"stream", "", Phase::Loops, steps::stream},
});

bool follows(const Step& step, std::string_view usage) {
  const size_t arrow = std::min(usage.find("->"), usage.size());
  const size_t arguments = split_words(usage.substr(0, arrow)).size();
  const size_t results = split_words(usage.substr(std::min(arrow + 2, usage.size()))).size();
  const bool repeats = usage.ends_with("...");
  const size_t given = step.arguments.size();
  return step.results.size() == results && (repeats || given <= arguments) &&
         given + (repeats || usage.ends_with(']') ? 1 : 0) >= arguments;
}

/// "; the loops of Y are i, f, j", for the stage whose loops the step names.
std::string loops_named_by(const Tables& tables, const Step& step, Phase phase) {
  const std::string& name = phase == Phase::Stages ? step.arguments[0]
                            : step.stage.empty()   ? tables.program.stages.back().target
                                                   : step.stage;
  const auto stage = std::ranges::find(tables.stages, name, &StageTable::name);
  if (stage == tables.stages.end() || stage->loops.empty()) return "";
  return fmt::format("; the loops of {} are {}", name, list_of(stage->loops, &Loop::name));
}

}  // namespace

std::span<const Verb> verbs() { return kVerbs; }

const Verb& verb_of(const Step& step) {
  const auto* verb = std::ranges::find(kVerbs, step.verb, &Verb::name);
  if (verb == kVerbs.end()) {
    throw Error("unknown step `{}`; the steps are {}", step.verb, list_of(kVerbs, &Verb::name));
  }
  if (!follows(step, verb->usage)) {
    throw Error("`{}` is not of the form `{}{}{}`", to_string(step), verb->name,
                verb->usage.empty() ? "" : " ", verb->usage);
  }
  return *verb;
}

void apply(Tables& tables, const Step& step) {
  const Verb& verb = verb_of(step);
  const std::string loops = loops_named_by(tables, step, verb.phase);
  try {
    verb.apply(tables, step);
  } catch (const Error& refusal) {
    throw Error("cannot `{}`: {}{}", to_string(step), refusal.what(), loops);
  }
}

int64_t number(std::string_view text, int64_t least, int64_t most) {
  const auto value = parse_integer(text);
  if (!value || *value < least || *value > most) {
    throw Error("expected a whole number from {} to {}, but found `{}`", least, most, text);
  }
  return *value;
}

}  // namespace sptune
