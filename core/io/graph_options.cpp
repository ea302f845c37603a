#include "core/io/graph_options.h"

#include <algorithm>
#include <array>

#include "core/data/shares.h"
#include "core/data/sort_by_key.h"
#include "core/error.h"
#include "core/io/limits.h"

namespace sptune {
namespace {

struct Edge {
  std::array<int32_t, 3> at;  ///< Relation (0 in a matrix), row, column.
  int64_t number;             ///< Of the entry whose value it has, or -1.

  Edge reversed() const { return {{at[0], at[2], at[1]}, number}; }
};

std::vector<Edge> edges_of(const SparseTensor& tensor) {
  const std::vector<Array<int32_t>> axes = to_coordinates(tensor);
  std::vector<Edge> edges(tensor.entries());
  for (int64_t n = 0; n < tensor.entries(); ++n) {
    edges[n] = {{axes.size() == 3 ? axes[0][n] : 0, axes.end()[-2][n], axes.back()[n]}, n};
  }
  return edges;
}

Array<int32_t> axis_of(const std::vector<Edge>& edges, size_t axis) {
  const FreshArray<int32_t> coordinates(std::ssize(edges));
  std::ranges::transform(edges, coordinates.elements.begin(),
                         [&](const Edge& e) { return e.at[axis]; });
  return coordinates.filled();
}

SparseTensor from_edges(const Shape& shape, const std::vector<Edge>& edges,
                        std::optional<Tensor> values) {
  std::vector<Array<int32_t>> axes;
  for (size_t axis = 3 - shape.size(); axis < 3; ++axis) axes.push_back(axis_of(edges, axis));
  if (values) {
    std::vector<int64_t> numbers(edges.size());
    std::ranges::transform(edges, numbers.begin(), &Edge::number);
    values = pick_values(*values, numbers);
  }
  return from_coordinates(shape, axes, std::move(values));
}

/// The reverse of an edge in a node's column would lie in that node's row.
void add_missing_reverses(std::vector<Edge>& edges, int64_t nodes, bool has_relations) {
  const Array<int32_t> rows = axis_of(edges, 1);
  const Array<int32_t> columns = axis_of(edges, 2);
  const SortedByKey by_row = sort_by_key(rows, nodes, columns);
  const SortedByKey by_column = sort_by_key(columns, nodes, rows);
  const auto relation_and_node = [&](const SortedByKey& sorted, int64_t p) {
    const int64_t relation = has_relations ? edges[sorted.numbers.elements[p]].at[0] : 0;
    return relation << 32 | sorted.items.elements[p];
  };
  std::vector<uint8_t> lacks_reverse(edges.size());
  in_shares(shares_for(rows.size()), nodes, [&](int, int64_t first, int64_t end) {
    for (int64_t node = first; node < end; ++node) {
      const int64_t start = by_row.offsets[node];
      const auto present = by_row.numbers.elements.subspan(start, by_row.offsets[node + 1] - start);
      for (int64_t k = 0; k < std::ssize(present); ++k)
        present[k] = relation_and_node(by_row, start + k);
      std::ranges::sort(present);
      for (int64_t p = by_column.offsets[node]; p < by_column.offsets[node + 1]; ++p) {
        if (std::ranges::binary_search(present, relation_and_node(by_column, p))) continue;
        lacks_reverse[by_column.numbers.elements[p]] = 1;
      }
    }
  });
  edges.reserve(edges.size() + std::ranges::count(lacks_reverse, 1));
  for (size_t n = 0; n < lacks_reverse.size(); ++n) {
    if (lacks_reverse[n] != 0) edges.push_back(edges[n].reversed());
  }
}

void leave_one_loop_each(std::vector<Edge>& edges, int64_t nodes) {
  std::vector<bool> looped(nodes);
  std::erase_if(edges, [&](const Edge& edge) {
    if (edge.at[1] != edge.at[2]) return false;
    const bool repeated = looped[edge.at[1]];
    looped[edge.at[1]] = true;
    return repeated;
  });
  for (int32_t node = 0; node < nodes; ++node) {
    if (!looped[node]) edges.push_back({{0, node, node}, -1});
  }
}

void check_applicable(const SparseTensor& tensor, const GraphOptions& options) {
  if (tensor.rank() > 3 || (tensor.values && tensor.values->shape.size() != 1)) {
    throw Error("graph options apply to matrices of numbers and to relation triples only");
  }
  if (options.self_loops && tensor.rank() != 2) {
    throw Error("--self-loops needs a matrix: here the loops would have no relation");
  }
}

}  // namespace

int64_t max_rows(int64_t entries, const GraphOptions& options) {
  return std::max(kSpareRows + kRowsPerEntry * entries, options.nodes.value_or(0));
}

void check_rows(int64_t rows, int64_t entries, const GraphOptions& options) {
  if (rows <= max_rows(entries, options)) return;
  throw Error(
      "it claims {} rows for only {} entries, and they would take {} MB; the limit is {} rows, "
      "unless --nodes asks for more",
      rows, entries, rows / 125'000, max_rows(entries, options));
}

Tensor pick_values(const Tensor& values, std::span<const int64_t> numbers) {
  std::vector<double> picked(numbers.size());
  std::ranges::transform(numbers, picked.begin(),
                         [&](int64_t number) { return number < 0 ? 1 : values.get(number); });
  return adopt_tensor(DType::F64, std::move(picked));
}

LoadedGraph apply_options(LoadedGraph graph, const GraphOptions& options) {
  Shape shape = shape_of(graph.tensor);
  int64_t& rows = shape[shape.size() - 2];
  int64_t& columns = shape.back();
  const bool resizes = options.nodes && (options.nodes != rows || options.nodes != columns);
  if (!resizes && !options.transpose && !options.undirected && !options.self_loops) return graph;
  check_applicable(graph.tensor, options);
  if (options.transpose) check_rows(columns, graph.tensor.entries(), options);
  if (options.nodes) {
    if (*options.nodes < std::max(rows, columns) || *options.nodes > kMaxExtent) {
      throw Error("--nodes is {}, but this {} x {} graph needs {} to {}", *options.nodes, rows,
                  columns, std::max(rows, columns), kMaxExtent);
    }
    rows = columns = *options.nodes;
  }
  if ((options.undirected || options.self_loops) && rows != columns) {
    throw Error("{} needs a square matrix, but this one is {} x {}; --nodes can make it square",
                options.undirected ? "--undirected" : "--self-loops", rows, columns);
  }
  std::vector<Edge> edges = edges_of(graph.tensor);
  if (options.transpose) {
    for (Edge& edge : edges) edge = edge.reversed();
    std::swap(rows, columns);
    graph.format += ", transposed";
  }
  if (options.undirected) {
    add_missing_reverses(edges, rows, shape.size() == 3);
    graph.format += ", made undirected";
  }
  if (options.self_loops) {
    leave_one_loop_each(edges, rows);
    graph.format += ", with self-loops";
  }
  graph.tensor = from_edges(shape, edges, graph.tensor.values);
  return graph;
}

}  // namespace sptune
