#include "core/io/edge_list.h"

#include <algorithm>

#include "core/io/formats.h"
#include "core/io/graph_options.h"
#include "core/io/node_names.h"
#include "core/io/npy.h"

namespace sptune {
namespace {

/// One more than the largest.
int64_t extent_of(const std::vector<int32_t>& ids) {
  int32_t largest = -1;
  for (const int32_t id : ids) largest = std::max(largest, id);
  return int64_t{largest} + 1;
}

LoadedGraph nonzeros_of(const Tensor& square, const GraphOptions& options) {
  const int64_t side = square.shape[0];
  EntryTable table{.coordinates = {{}, {}}};
  for (int64_t cell = 0; cell < side * side; ++cell) {
    if (square.get(cell) == 0) continue;
    table.coordinates[0].push_back(static_cast<int32_t>(cell / side));
    table.coordinates[1].push_back(static_cast<int32_t>(cell % side));
    table.values.push_back(square.get(cell));
  }
  return {from_entry_table(square.shape, std::move(table), options), "NumPy .npy, a dense matrix"};
}

}  // namespace

EdgeList read_edge_index(const Tensor& array, const GraphOptions& options) {
  if (is_real(array.dtype) || array.shape.size() != 2 || std::ranges::count(array.shape, 2) == 0) {
    throw Error("an edge_index has integers in the shape [2, edges], but this has {} in {}",
                to_string(array.dtype), to_string(array.shape));
  }
  const bool by_pairs = array.shape[0] != 2;
  const int64_t count = array.size() / 2;
  const Tensor wide = contiguous(array, DType::I64);
  const std::span<const int64_t> ids = wide.elements<const int64_t>();
  EdgeList edges{EntryTable::reserved(2, false, count)};
  edges.graph.format = by_pairs ? "edge_index, as [edges, 2]" : "edge_index";
  Numbering names;
  for (const int end : {0, 1}) {
    NameList named;
    for (int64_t edge = 0; edge < count; ++edge) {
      const int64_t id = ids[by_pairs ? 2 * edge + end : end * count + edge];
      if (!options.relabel && (id < 0 || id >= kMaxExtent)) {
        throw Error("edge {}: {}", edge, not_an_id(std::to_string(id)));
      }
      options.relabel ? named.add(std::to_string(id))
                      : edges.table.coordinates[1 - end].push_back(static_cast<int32_t>(id));
    }
    names.number(named, edges.table.coordinates[1 - end]);
  }
  if (options.relabel) edges.graph.node_names = names.sort(edges.table.coordinates);
  return edges;
}

LoadedGraph read_npy_graph(InputFile& file, const GraphOptions& options) {
  const Tensor array = read_npy(file);
  const bool is_square = array.shape.size() == 2 && array.shape[0] == array.shape[1];
  if (is_square && (array.shape[0] != 2 || is_real(array.dtype))) {
    return nonzeros_of(array, options);
  }
  return to_graph(read_edge_index(array, options), options);
}

void join_graphs(EdgeList& edges, std::span<const int32_t> node_counts,
                 std::span<const int64_t> edge_counts) {
  if (node_counts.size() != edge_counts.size()) {
    throw Error("nodes are counted for {} graphs, but edges for {}", node_counts.size(),
                edge_counts.size());
  }
  int64_t nodes = 0;
  int64_t first = 0;
  for (size_t graph = 0; graph < node_counts.size(); ++graph) {
    const int64_t size = node_counts[graph];
    const int64_t count = edge_counts[graph];
    if (size < 0 || nodes + size > kMaxExtent) {
      throw Error("graph {} has {} nodes; all may have 0 to {}", graph, size, kMaxExtent);
    }
    if (count < 0 || count > edges.table.size() - first) {
      throw Error("graph {} is to have {} edges, but {} are left", graph, count,
                  edges.table.size() - first);
    }
    for (std::vector<int32_t>& axis : edges.table.coordinates) {
      for (int32_t& id : std::span(axis).subspan(first, count)) {
        if (id >= size) {
          throw Error("edge {} has the node {}, but its graph has {} nodes", &id - axis.data(), id,
                      size);
        }
        id += static_cast<int32_t>(nodes);
      }
    }
    nodes += size;
    first += count;
  }
  if (first != edges.table.size()) {
    throw Error("the graphs are to have {} edges, but {} are listed", first, edges.table.size());
  }
  edges.nodes = nodes;
  if (node_counts.size() > 1) {
    edges.graph.format += fmt::format(", {} graphs side by side", node_counts.size());
  }
}

LoadedGraph to_graph(EdgeList edges, const GraphOptions& options) {
  const std::vector<std::vector<int32_t>>& axes = edges.table.coordinates;
  const int64_t entries = edges.table.size();
  const int64_t used = std::max(extent_of(axes.back()), extent_of(axes.end()[-2]));
  const std::string sparse_ids = fmt::format(
      "its ids reach {} in only {} edges; --relabel numbers the nodes from 0 and writes the "
      "mapping",
      used - 1, entries);
  if (used > max_rows(entries, options)) throw Error("{}, and --nodes keeps the ids", sparse_ids);
  LoadedGraph graph = std::move(edges.graph);
  const std::optional<int64_t> stated = options.nodes ? options.nodes : edges.nodes;
  if (!stated && used > (1 << 16) + kRowsPerEntry * entries) graph.notes.push_back(sparse_ids);
  graph.is_sized_by_ids = !stated || used > *stated;

  Shape shape(2, std::max(used, stated.value_or(0)));
  check_rows(shape[0], entries, options);
  if (axes.size() == 3) shape.insert(shape.begin(), extent_of(axes[0]));
  graph.tensor = from_entry_table(shape, std::move(edges.table), options);
  return graph;
}

}  // namespace sptune
