// Schedules the loops of one stage. Every stage gets the same shape of nest:
//
//   outer spatial loops, one of them bound to threads, perhaps under a packed panel
//     accumulators
//       reducing loops
//         the register tile: unrolled loops around one vector loop
#pragma once

#include <string>
#include <vector>

#include "schedule/templates/stage_editor.h"

namespace sptune {

class StagePlanner : StageEditor {
 public:
  StagePlanner(Draft& draft, Choices& choices, const Target& target, const std::string& stage,
               bool tunable);

  void plan();

 private:
  // choose_loops.cpp
  void fill_lanes();
  void choose_vector_loop();
  void choose_panel();
  void arrange();
  void bind_threads(Loops& outer);

  // choose_memory.cpp
  void choose_memory_steps();
  int usual_prefetch() const;
  void choose_prefetch(const Expr& access);

  // register_tile.cpp
  void tile_spatial_vector();
  void tile_reducing_vector();
  std::vector<StageShape::Side> sides() const;
  int tile_sides(int accumulators, size_t most_sides);
  bool slides(const std::string& loop) const;
  void unroll_reduction(int accumulators);
  std::vector<int> vectors_for_each_group_size();
  int choose_vectors(const char* knob, int most, int usual);
  void add_vectors(const std::string& loop, int most_vectors);
  void add_group_rows();
  /// The layout's loops over the rows of a group, and over its sets of columns. Empty if none.
  std::string member_loop() const;
  std::string set_loop() const;

  int lanes_;

  double cycles_ = 0;   ///< A guess, for the whole stage.
  std::string vector_;  ///< What is left of the loop to vectorize; empty in a scalar stage.
  std::string panel_;   ///< Goes outside all that reuses `packed_`.
  Loops packed_;        ///< Operands that are copied for each panel.
  Loops blocks_;        ///< Reducing loops that go outside the accumulators.
  Loops tiles_;         ///< Spatial loops over register tiles, to go just outside them.
  Loops registers_;     ///< The register tile, outermost first.
  bool once_ = false;   ///< Whether each set of columns is reduced once for all its rows.
  int order_ = 0;
  int unrolled_entries_ = 1;
};

}  // namespace sptune
