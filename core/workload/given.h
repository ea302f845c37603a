// Sorts what a request holds by the operand that it is for.
#pragma once

#include <optional>

#include "core/workload/dimensions.h"
#include "core/workload/workload.h"

namespace sptune {

struct Given {
  /// By operand. The first may lack levels: its last ones, or with `lacks_relations` its first.
  Structures structures;
  bool lacks_relations = false;
  std::optional<Tensor> relations;  ///< The operand `type`, which then gives that level.
  Tensors operands;                 ///< Each under the name of an input or an output.
};

/// Matches the dimensions of every structure. Throws `Error` on what no operand can take.
Given sort_request(const WorkloadRequest& request, Dimensions& dimensions);

}  // namespace sptune
