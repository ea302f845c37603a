// What every planner of a stage's loops does: ask for knobs, add steps, and name new loops.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "schedule/templates/choices.h"
#include "schedule/templates/stage_shape.h"

namespace sptune {

/// The stages that have enough of the work to be given knobs.
Names tunable_stages(const Tables& tables);

class StageEditor {
 public:
  /// A stage that is not `tunable` gets the usual value of every knob.
  StageEditor(Draft& draft, Choices& choices, const Target& target, const std::string& stage,
              bool tunable);

 protected:
  using Loops = std::vector<std::string>;

  int choose(const std::string& knob, std::vector<int> values, int usual, bool ordered = true);
  void add(const std::string& verb, Loops arguments);
  /// Names the parts `<root>_<outer>` and `<root>_<inner>`, after the variable that they come from.
  std::pair<std::string, std::string> split(const std::string& loop,
                                            const std::vector<int>& factors, const char* outer,
                                            const char* inner);
  std::string fuse(const std::string& outer, const std::string& inner);
  /// Makes one loop of a level's runs and the level above: always if nothing needs the upper one.
  void fuse_runs();
  std::string fresh_name(std::string name) const;
  const StageTable& table() const { return shape_.table(); }
  int group_rows() const { return table().class_rows.empty() ? 1 : table().class_rows[0]; }

  Draft& draft_;
  Choices& choices_;
  const Target& target_;
  const std::string name_;
  const bool tunable_;
  StageShape shape_;
  std::map<std::string, std::string> roots_;
};

}  // namespace sptune
