#include "tools/sptune/verbs.h"

namespace sptune {

int gen_verb(const Options& options) {
  const LoadedGraph graph = load_graph(options.graph, options.graph_options);
  save_graph(options.output_file, graph.tensor);
  print_graph_info(graph, options.json);
  return 0;
}

}  // namespace sptune
