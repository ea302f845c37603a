#include "runtime/prepared.h"

#include <algorithm>

#include "core/error.h"
#include "core/target.h"

namespace sptune {
namespace {

using Kind = Source::Kind;

/// Nothing for a parameter that each call supplies.
std::optional<Packed> pack(const Workload& workload, const LoopNest& nest,
                           const Parameter& parameter, Packer& packer, Prepared& prepared) {
  const Source& source = parameter.source;
  switch (source.kind) {
    case Kind::Argument:
    case Kind::Workspace:
    case Kind::ThreadWorkspace: return std::nullopt;
    case Kind::Size:
      return Packed{.scalar = packer.get(nest.parameters.at(source.of), nest.layouts).array.size()};
    case Kind::SortedValues: {
      const SortedLevel& level = packer.sorted(source.structure);
      if (workload.inputs.contains(source.of)) {
        (prepared.sorted[source.of] = level).reads_misses = std::ranges::any_of(
            nest.parameters,
            [](const auto& named) { return named.second.source.kind == Kind::Located; });
        return std::nullopt;
      }
      const auto values = workload.values == ValuesKind::Fixed
                              ? workload.structures.at(source.of).values
                              : std::nullopt;
      return Packed{sum_by_place(level, values, row_width(parameter, workload), parameter.dtype), 0,
                    true};
    }
    default: return packer.get(parameter, nest.layouts);
  }
}

void place_workspaces(const LoopNest& nest, int threads, Prepared& prepared) {
  constexpr int64_t kApart = 128;  // Two cache lines, which some chips fetch together.
  size_t argument = 0;
  for (const auto& [name, parameter] : nest.parameters) {
    const bool is_private = parameter.source.kind == Kind::ThreadWorkspace;
    if (is_private || parameter.source.kind == Kind::Workspace) {
      const Expr padded = (product(parameter.shape) + kMaxLanes) * byte_size(parameter.dtype);
      const int64_t bytes = evaluate(ceil_div(padded, kApart) * kApart, prepared.scalars);
      prepared.workspaces.push_back({argument, prepared.workspace_bytes, is_private ? bytes : 0});
      prepared.workspace_bytes += bytes * (is_private ? threads : 1);
    }
    ++argument;
  }
}

std::array<int64_t, 3> grid_of(const Launch& launch, const LoopNest& nest,
                               const Prepared& prepared) {
  const auto read = [&](const Expr& node) -> Expr {
    if (node->op != Op::Load) return node;
    const size_t argument =
        std::distance(nest.parameters.begin(), nest.parameters.find(node->name));
    return static_cast<int64_t>(
        prepared.arrays.at(argument).array.get(evaluate(node->args[0], prepared.scalars)));
  };
  std::array<int64_t, 3> grid{};
  for (int axis = 0; axis < 3; ++axis) {
    grid[axis] = evaluate(rewrite(launch.geometry->blocks[axis], read), prepared.scalars);
    if (grid[axis] <= kMaxBlocksAlong[axis]) continue;
    throw Error("{} needs {} blocks along {}, but a GPU has at most {}", launch.name, grid[axis],
                kBlockIndex[axis], kMaxBlocksAlong[axis]);
  }
  return grid;
}

}  // namespace

int64_t task_count(const Launch& launch, int threads) {
  constexpr int64_t kDynamicTasksPerThread = 16;
  return !launch.share ? 1
                       : threads * (launch.share == Share::Dynamic ? kDynamicTasksPerThread : 1);
}

int64_t row_width(const Parameter& parameter, const Workload& workload) {
  return evaluate(product({parameter.shape.begin() + 1, parameter.shape.end()}), workload.dims);
}

Prepared prepare(const Workload& workload, const LoopNest& nest, int threads, Packer& packer) {
  Prepared prepared;
  for (const auto& [structure, layout] : nest.layouts) {
    prepared.seconds += packer.layout_seconds(structure, layout);
  }
  for (const auto& [name, parameter] : nest.parameters) {
    Argument& argument = prepared.arguments.emplace_back();
    const auto packed = pack(workload, nest, parameter, packer, prepared);
    if (!packed) continue;
    if (parameter.source.is_scalar()) {
      argument.scalar = prepared.scalars[name] = packed->scalar;
    } else {
      argument.buffer = packed->array.data;
      prepared.arrays[prepared.arguments.size() - 1] = *packed;
    }
    prepared.seconds += packed->seconds;
    prepared.bytes += packed->copied ? packed->array.bytes() : 0;
  }
  place_workspaces(nest, threads, prepared);
  for (const Launch& launch : nest.launches) {
    if (launch.geometry) prepared.grids.push_back(grid_of(launch, nest, prepared));
  }
  return prepared;
}

}  // namespace sptune
