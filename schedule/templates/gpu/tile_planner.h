// Schedules a dense stage that reuses what it reads along two axes, as a matrix product does.
//
//   blocks, each with a tile of the two axes
//     accumulators
//       steps of the reduction, each with its operands' tiles in shared memory
//         the rest of the reduction, unrolled
//           virtual threads, threads, and a thread's own elements, along each axis
#pragma once

#include "schedule/templates/stage_editor.h"

namespace sptune {

class TilePlanner : StageEditor {
 public:
  using StageEditor::StageEditor;

  /// False, with nothing added, if the stage is not of this kind.
  bool plan();

 private:
  /// The parts of one axis.
  struct Tiled {
    std::string block, virtual_thread, thread, element;
  };

  std::string fuse_alike(std::string loop);
  Tiled tile(const std::string& loop, const std::string& axis, int usual_elements);
  void choose_caches(const std::string& step, const std::string& innermost, const Tiled& y,
                     const Tiled& x, bool may_share);
  void unroll_reduction(const Loops& reducing);
};

}  // namespace sptune
