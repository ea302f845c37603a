#include "schedule/templates/stage_editor.h"

#include <algorithm>
#include <cmath>

namespace sptune {

Names tunable_stages(const Tables& tables) {
  constexpr double kTunableShare = 0.02;
  const auto cost = [&](const Stage& stage) { return scalar_cost(*tables.workload, stage); };
  double total = 0;
  for (const Stage& stage : tables.program.stages) total += cost(stage);
  Names names;
  for (const Stage& stage : tables.program.stages) {
    if (cost(stage) >= kTunableShare * total) names.insert(stage.target);
  }
  return names;
}

StageEditor::StageEditor(Draft& draft, Choices& choices, const Target& target,
                         const std::string& stage, bool tunable)
    : draft_(draft),
      choices_(choices),
      target_(target),
      name_(stage),
      tunable_(tunable),
      shape_(draft.tables(), stage) {}

int StageEditor::choose(const std::string& knob, std::vector<int> values, int usual, bool ordered) {
  return tunable_ ? choices_.choose({name_ + "." + knob, std::move(values), ordered}, usual)
                  : usual;
}

void StageEditor::add(const std::string& verb, Loops arguments) {
  draft_.add({name_, verb, std::move(arguments)});
}

std::pair<std::string, std::string> StageEditor::split(const std::string& loop,
                                                       const std::vector<int>& factors,
                                                       const char* outer, const char* inner) {
  const std::string root = roots_.contains(loop) ? roots_.at(loop) : loop;
  std::pair names(fresh_name(root + "_" + outer), fresh_name(root + "_" + inner));
  std::string text;
  for (const int factor : factors) text += (text.empty() ? "" : "/") + std::to_string(factor);
  const double trips = shape_.trips.at(loop);
  draft_.add({name_, "split", {loop, text}, {names.first, names.second}});
  roots_[names.first] = roots_[names.second] = root;
  shape_.trips[names.first] = std::ceil(trips / factors[0]);
  shape_.trips[names.second] = std::min<double>(trips, factors[0]);
  return names;
}

std::string StageEditor::fuse(const std::string& outer, const std::string& inner) {
  std::string name = fresh_name(outer + "_" + inner);
  shape_.trips[name] = shape_.trips.at(outer) * shape_.trips.at(inner);
  roots_[name] = roots_.contains(inner) ? roots_.at(inner) : inner;
  draft_.add({name_, "fuse", {outer, inner}, {name}});
  return name;
}

void StageEditor::fuse_runs() {
  if (!draft_.tables().guests_of(table()).empty()) return;
  for (size_t index = table().loops.size(); index-- > 1;) {
    const Loop outer = table().loops[index - 1];
    const Loop inner = table().loops[index];
    if (outer.reduces != inner.reduces || !runs_under(outer, inner)) continue;
    const Sink& sink = table().sinks[0];
    const bool needed = depends_on(table().body() + sink.target + sink.value, outer.name);
    if (!needed || choose("entries", {0, 1}, 0, false) == 1) fuse(outer.name, inner.name);
  }
}

std::string StageEditor::fresh_name(std::string name) const {
  const Tables& tables = draft_.tables();
  while (table().definitions.contains(name) || tables.workload->dims.contains(name) ||
         tables.program.find_operand(name)) {
    name += '_';
  }
  return name;
}

}  // namespace sptune
