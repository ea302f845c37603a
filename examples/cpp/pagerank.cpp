// PageRank of an undirected graph. `sptune tune spmm GRAPH --dim F=1` makes it faster.
#include <sptune/sptune.h>

#include <algorithm>
#include <iostream>
#include <vector>

int main(int argc, char** argv) try {
  const auto graph = sptune::Graph::read(argc > 1 ? argv[1] : "gen:social");
  const sptune::Plan plan("spmm", graph, {{"F", 1}});
  std::cout << "schedule: " << plan.source() << '\n';

  constexpr float kDamping = 0.85F;
  const auto nodes = static_cast<size_t>(graph.rows());
  std::vector<float> degrees(nodes);
  plan(std::vector<float>(nodes, 1), degrees);

  std::vector<float> ranks(nodes, 1);
  std::vector<float> shares(nodes);
  for (int round = 0; round < 50; ++round) {
    for (size_t i = 0; i < nodes; ++i) shares[i] = degrees[i] > 0 ? ranks[i] / degrees[i] : 0;
    plan(shares, ranks);
    for (float& rank : ranks) rank = 1 - kDamping + kDamping * rank;
  }
  std::cout << "first: node " << std::max_element(ranks.begin(), ranks.end()) - ranks.begin()
            << '\n';
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
