#include "schedule/templates/template.h"

#include <algorithm>

#include "schedule/layout/packed_rows.h"
#include "schedule/templates/choices.h"
#include "schedule/templates/gpu/choose.h"

namespace sptune {
namespace {

/// One config from each region in which winners tend to lie.
std::vector<KnobValues> guesses() {
  return {
      {{"community", 1},
       {"groups", 2},
       {"prefetch", 32},
       {"stream", 1},
       {"factor", 1},
       {"locate", 1}},
      {{"community", 1}, {"groups", 4}, {"once", 1}},
      {{"community", 1}, {"sort", 256}, {"prefetch", 32}, {"stream", 1}},
      {{"community", 1}, {"prefetch", 16}, {"stream", 1}, {"entries_ahead", 32}},
      {{"prefetch", 32}, {"stream", 1}, {"entries", 1}},
      {{"community", 1}, {"groups", 2}, {"group_unroll", 2}, {"once", 1}, {"ranges", 1}},
      {{"community", 1}, {"buckets", 4}, {"ranges", 1}, {"prefetch", 32}},
      {{"community", 1}, {"groups", 4}, {"prefetch", 32}, {"stream", 1}},
      {{"groups", 4}, {"panel", 32}, {"ranges", 1}},
      {{"blocks", 8}},
      {{"order", 1}},
  };
}

Schedule run(const Workload& workload, const Target& target, const Names& factorable,
             Choices& choices) {
  Draft draft(workload);
  choose_layouts(draft, choices, target, factorable);
  if (target.gpu) choose_windows(draft, choices);
  choose_look_ups(draft, choices, target);
  choose_inlining(draft, choices, target);
  draft.advance(Phase::Stages);
  choose_attachments(draft, choices, target);
  draft.advance(Phase::Loops);
  (target.gpu ? choose_gpu_loops : choose_loops)(draft, choices, target);
  return draft.schedule();
}

Names factorable_structures(const Workload& workload) {
  Names names;
  if (workload.values != ValuesKind::Fixed) return names;
  for (const auto& [name, matrix] : workload.structures) {
    if (matrix.rank() != 2 || !matrix.values || matrix.values->size() != matrix.entries()) continue;
    Tensor values = *matrix.values;
    if (!matrix.origin.empty()) {
      values = allocate_tensor(values.dtype, {matrix.entries()});
      for (int64_t p = 0; p < matrix.entries(); ++p)
        values.set(p, matrix.values->get(matrix.origin[p]));
    }
    if (factor_values(matrix, values)) names.insert(name);
  }
  return names;
}

/// Every knob that some run has asked for, with the value that it had then.
struct Discovered {
  Space space;
  KnobValues first_values;

  void add(const Choices& choices) {
    for (const Knob& knob : choices.asked()) {
      if (first_values.emplace(knob.name, choices.chosen().at(knob.name)).second) {
        space.push_back(knob);
        continue;
      }
      std::vector<int>& known = std::ranges::find(space, knob.name, &Knob::name)->values;
      std::vector<int> all;
      std::ranges::set_union(known, knob.values, std::back_inserter(all));
      known = std::move(all);
    }
  }

  Config config(const KnobValues& values) const {
    Config config;
    for (const Knob& knob : space) {
      const int value = (values.contains(knob.name) ? values : first_values).at(knob.name);
      config.push_back(
          static_cast<int>(std::ranges::find(knob.values, value) - knob.values.begin()));
    }
    return config;
  }
};

}  // namespace

Template::Template(Workload workload, Target target)
    : workload_(std::move(workload)),
      target_(std::move(target)),
      factorable_(factorable_structures(workload_)) {
  Discovered discovered;
  std::vector<KnobValues> starts;
  std::vector<Schedule> schedules;
  const auto start_from = [&](const KnobValues& values) {
    Choices choices(values);
    Schedule schedule = run(workload_, target_, factorable_, choices);
    discovered.add(choices);
    if (std::ranges::find(schedules, schedule) != schedules.end()) return;
    schedules.push_back(std::move(schedule));
    starts.push_back(choices.chosen());
  };
  start_from({});
  start_from(packing_guess(workload_, target_));
  defaults_ = starts.size();
  for (const KnobValues& guess : target_.gpu ? gpu_guesses() : guesses()) start_from(guess);
  // Another vector loop makes another kernel altogether, with knobs and a start of its own.
  for (const Knob& knob : Space(discovered.space)) {
    if (!knob.name.ends_with(".vector")) continue;
    for (const int value : knob.values) start_from({{knob.name, value}});
  }
  for (const KnobValues& values : starts) starts_.push_back(discovered.config(values));
  space_ = std::move(discovered.space);
}

Template::Instance Template::instantiate(const Config& config) const {
  KnobValues values;
  for (size_t knob = 0; knob < space_.size(); ++knob) {
    values[space_[knob].name] = space_[knob].values.at(config.at(knob));
  }
  Choices choices(std::move(values));
  Instance instance{run(workload_, target_, factorable_, choices)};
  for (const Knob& knob : space_) instance.in_play.push_back(choices.chosen().contains(knob.name));
  return instance;
}

Schedule default_schedule(const Workload& workload, const Target& target, int64_t calls) {
  Choices choices(calls >= kCallsForPacking ? packing_guess(workload, target) : KnobValues{});
  return run(workload, target, {}, choices);
}

}  // namespace sptune
