#include "core/io/graph_source.h"

#include <algorithm>
#include <filesystem>

#include "core/io/formats.h"
#include "core/io/graph_options.h"
#include "core/io/npy.h"

namespace sptune {
namespace {

/// ".tns" for "Tensor.TNS.gz".
std::string extension_of(const std::string& name) {
  const std::filesystem::path path = lower_case(name);
  const std::string last = path.extension();
  const bool compressed = last == ".gz" || last == ".bz2" || last == ".xz" || last == ".zst";
  return compressed ? path.stem().extension().string() : last;
}

/// Three numbers on a line may be an edge with its weight, a triple, or an entry of a matrix, so
/// there the file's name decides.
LoadedGraph read_text(InputFile& file, const std::string& extension) {
  LineReader lines(file);
  const std::optional<std::string_view> first = lines.next_line("");
  if (!first) throw Error("it is empty");
  const bool has_banner = first->starts_with('%') && lower_case(*first).find("%matrixmarket") <= 1;
  lines.put_back();
  if (has_banner || extension == ".mtx") return read_matrix_market(lines);
  if (extension == ".tns") return read_tns(lines);
  const std::string_view entry = lines.next_line().value_or("");
  const std::vector<std::string_view> words = split_words(entry);
  const bool tabular = extension == ".tsv" || extension == ".triples";
  if (words.size() >= 3 && (tabular || (extension == ".txt" && !parse_real(words[1])))) {
    lines.put_back();
    return read_triples(lines);
  }
  throw Error(
      "line {} is {}, which starts none of the formats: Matrix Market, SciPy .npz, FROSTT .tns, "
      "and 'head relation tail' in a .tsv file. Save an edge list or any other graph with "
      "scipy.sparse.save_npz",
      lines.line_number(), excerpt(entry));
}

LoadedGraph read_graph(const std::string& path, bool keep_blocks) {
  InputFile file(path);
  const std::string member = file.member();
  if (member.ends_with(".npy")) return read_npz(file, keep_blocks);
  if (file.peek(kNpyMagic.size()) == kNpyMagic) {
    throw Error("it is a dense .npy array; write a graph with scipy.sparse.save_npz");
  }
  if (member.empty()) return read_text(file, extension_of(path));
  LoadedGraph graph =
      naming_the_file(member, [&] { return read_text(file, extension_of(member)); });
  graph.format += ", from " + excerpt(member);
  return graph;
}

}  // namespace

LoadedGraph load_graph(const std::string& source, const GraphOptions& options) {
  constexpr std::string_view kGenerated = "gen:";
  return naming_the_file(source, [&] {
    return apply_options(source.starts_with(kGenerated)
                             ? generate_graph(std::string_view(source).substr(kGenerated.size()))
                             : read_graph(source, options.keep_blocks),
                         options);
  });
}

void save_graph(const std::string& path, const SparseTensor& matrix) {
  if (!path.ends_with(".mtx") && !path.ends_with(".npz")) {
    throw Error("{}: the name must end in .mtx or .npz, to choose the format", path);
  }
  if (matrix.rank() != 2 || matrix.levels[1].coordinates.size() != matrix.entries()) {
    throw Error("{}: only a sparse matrix can be written", path);
  }
  SparseTensor stored = matrix;
  if (matrix.values) {
    SPTUNE_ASSERT(matrix.values->size() == matrix.entries());
    stored.values = contiguous(*matrix.values, compute_type(matrix.values->dtype));
    if (!matrix.origin.empty()) stored.values = pick_values(*stored.values, matrix.origin);
  }
  write_whole(path, [&](std::FILE* file) {
    (path.ends_with(".mtx") ? write_matrix_market : write_npz)(file, stored);
  });
}

}  // namespace sptune
