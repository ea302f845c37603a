// The arguments of a kernel that do not change between calls.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "codegen/kernel.h"
#include "runtime/packer.h"

namespace sptune {

/// What a kernel is given that stays the same from call to call.
struct Prepared {
  std::vector<Argument> arguments;
  std::map<size_t, Packed> arrays;            ///< In the host's memory, by argument.
  std::map<std::string, SortedLevel> sorted;  ///< For look-ups in values that come with a call.
  Dims scalars;
  double seconds = 0;
  int64_t bytes = 0;

  /// A place in the memory of a call. Each thread has its own of those that are private.
  struct Workspace {
    size_t argument;
    int64_t offset, thread_stride;
  };
  std::vector<Workspace> workspaces;
  int64_t workspace_bytes = 0;

  /// On a GPU, the blocks of each launch along x, y and z. One with none is not to be launched.
  std::vector<std::array<int64_t, 3>> grids;
};

/// Throws `Error` if a launch needs more blocks than a GPU has.
Prepared prepare(const Workload& workload, const LoopNest& nest, int threads, Packer& packer);

/// How often a launch is called on a CPU.
int64_t task_count(const Launch& launch, int threads);

/// The elements that a parameter has for each index of its first axis.
int64_t row_width(const Parameter& parameter, const Workload& workload);

}  // namespace sptune
