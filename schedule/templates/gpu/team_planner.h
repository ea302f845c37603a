// Schedules a stage as a GPU likes sparse work: each row, or other result, goes to a team of up to
// 32 threads of one warp.
//
//   blocks, and the teams of a block       a layout's window is one block
//     stages that the team computes first
//       accumulators
//         lanes, along the dense axis that is contiguous in memory
//           the longest other loop, shared out between the team's ways, and unrolled
//             a lane's vectors of 16 bytes
//
// Where the lanes or the ways reduce, shuffles merge their results.
#pragma once

#include "schedule/templates/stage_editor.h"

namespace sptune {

inline constexpr int kUsualBlockThreads = 128;

/// Its threads along x and then y, each a power of two.
using Team = std::vector<int>;

/// The widest vector, up to 16 bytes, into which a loop of `extent` iterations divides.
int widest_vector(int64_t extent, DType dtype);

class TeamPlanner : StageEditor {
 public:
  using StageEditor::StageEditor;

  Team plan();
  /// For a stage inside another: shares its reduction between the threads of the host's team.
  void plan_inside(const Team& team);

 private:
  std::string contiguous_loop() const;
  std::string longest_loop(const Loops& taken) const;
  void spread_lanes(std::string loop);
  void spread_spatial_lanes(const std::string& vectors, int64_t count, int lanes, int width);
  void spread_ways(const std::string& loop);
  void arrange(const Loops& rows);
  void spread_teams(Loops rows);

  /// The loops that could each give a team its own row, outermost first.
  Loops row_loops() const;
  const Cursor* laid_out_row() const;
  Loops unroll_some(const std::string& loop);
  void bind_to_team(const std::string& loop, int threads);
  void bind(const std::string& loop, size_t axis);
  int team_threads() const;

  Team team_;
  bool has_few_rows_ = false;  ///< It merges the pieces of hubs, and lasts as long as the longest.
  std::string slices_;         ///< What is left of a spatial lane loop, if blocks take it along z.
  Loops leading_;              ///< Inside the accumulators, around the reducing loops.
  Loops trailing_;             ///< Inside the reducing loops.
  std::string vector_;
};

}  // namespace sptune
