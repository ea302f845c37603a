// From what a user calls a graph, a file's name or `gen:KIND,...`, to a structure; and back.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/data/sparse_tensor.h"

namespace sptune {

/// Applied in this order, to the last two axes. Entries keep their order, and new ones follow.
struct GraphOptions {
  std::optional<int64_t> nodes;  ///< The number of rows and of columns, if more than the file's.
  bool transpose = false;
  bool undirected = false;  ///< Adds the reverse of each edge that lacks one, with its value.
  bool self_loops = false;  ///< Exactly one for each node: the first that it has, else of value 1.
  /// Read a BSR file as a matrix of blocks, with values [entries, R, C], and not as one of numbers.
  bool keep_blocks = false;
};

struct LoadedGraph {
  SparseTensor tensor;
  std::string format;  ///< How the source was understood, for people.
};

/// Reads Matrix Market, SciPy .npz, FROSTT .tns and relation triples, plain or compressed, or
/// generates. Triples give [relation, row, column]. Errors name the source, the place and the
/// cause.
LoadedGraph load_graph(const std::string& source, const GraphOptions& options = {});

/// Writes a matrix as .mtx or .npz, by the name of the file, whole or not at all.
void save_graph(const std::string& path, const SparseTensor& matrix);

}  // namespace sptune
