// Schedules the loops of one stage. Every stage gets the same shape of nest:
//
//   outer spatial loops, one of them bound to threads, perhaps under a packed panel
//     accumulators
//       reducing loops
//         the register tile: unrolled loops around one vector loop
#pragma once

#include <string>
#include <vector>

#include "schedule/templates/choices.h"
#include "schedule/templates/stage_shape.h"

namespace sptune {

class StagePlanner {
 public:
  /// A stage that is not `tunable` gets the usual value of every knob.
  StagePlanner(Draft& draft, Choices& choices, const Target& target, const std::string& stage,
               bool tunable);

  void plan();

 private:
  using Loops = std::vector<std::string>;

  // choose_loops.cpp
  void fuse_runs();
  void choose_vector_loop();
  void choose_panel();
  void arrange();
  void bind_threads(Loops& outer);
  void choose_memory_steps();

  // register_tile.cpp
  void tile_spatial_vector();
  void tile_reducing_vector();
  std::vector<StageShape::Side> sides() const;
  int tile_sides(int accumulators, size_t most_sides);
  void unroll_reduction(int accumulators);
  std::vector<int> vectors_for_each_group_size();
  int choose_vectors(const char* knob, int most, int usual);
  void add_vectors(const std::string& loop, int most_vectors);
  void add_group_rows();

  int choose(const std::string& knob, std::vector<int> values, int usual, bool ordered = true);
  void add(const std::string& verb, Loops arguments);
  /// Names the parts `<root>_<outer>` and `<root>_<inner>`, after the variable that they come from.
  std::pair<std::string, std::string> split(const std::string& loop,
                                            const std::vector<int>& factors, const char* outer,
                                            const char* inner);
  std::string fuse(const std::string& outer, const std::string& inner);
  std::string fresh_name(std::string name) const;
  const StageTable& table() const { return shape_.table(); }
  int group_rows() const { return table().class_rows.empty() ? 1 : table().class_rows[0]; }

  Draft& draft_;
  Choices& choices_;
  const Target& target_;
  const std::string name_;
  const bool tunable_;
  const int lanes_;
  StageShape shape_;
  std::map<std::string, std::string> roots_;

  double cycles_ = 0;   ///< A guess, for the whole stage.
  std::string vector_;  ///< What is left of the loop to vectorize; empty in a scalar stage.
  std::string panel_;   ///< Goes outside all that reuses `packed_`.
  Loops packed_;        ///< Operands that are copied for each panel.
  Loops blocks_;        ///< Reducing loops that go outside the accumulators.
  Loops tiles_;         ///< Spatial loops over register tiles, to go just outside them.
  Loops registers_;     ///< The register tile, outermost first.
  int order_ = 0;
  int unrolled_entries_ = 1;
};

}  // namespace sptune
