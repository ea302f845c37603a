#include "schedule/layout/community_order.h"

#include <algorithm>
#include <array>
#include <queue>
#include <utility>

#include "schedule/layout/lists.h"

namespace sptune {
namespace {

/// A row or a community keeps at most this many links: enough to tell where it belongs.
constexpr uint32_t kMostLinks = 64;
/// The reach of the smallest communities, in nodes of average volume, and its growth a level.
constexpr float kFirstReach = 1024;
constexpr float kReachGrowth = 4;
/// Far above any volume: what has not merged by then stays apart.
constexpr float kLastReach = 1e12F;
constexpr int kSweeps = 2;
/// Nodes that stand for fewer rows and columns than this, on average, are not worth chaining.
constexpr uint32_t kLeastChainedNode = 8;
/// Graphs with more links than this are shared between threads, a batch of nodes at a time.
constexpr size_t kParallelLinks = 1 << 16;
constexpr uint32_t kBatchNodes = 1024;
/// When nodes settle, places are compared in bins of 2 to these powers, and a neighbour with
/// `kHubLinks` links pulls half as hard as a leaf, since hubs are in the cache anyway.
constexpr std::array<int, 3> kBinShifts = {8, 11, 14};
constexpr uint32_t kHubLinks = 64;

struct LinkGraph {
  Lists links;
  std::vector<uint32_t> weights;  ///< Of each link; empty if all are 1.
  std::vector<float> volumes;     ///< Of each node: the ends of links that it stands for.

  uint32_t size() const { return links.size(); }

  bool is_large() const { return links.items.size() > kParallelLinks; }

  void append(const LinkGraph& more) {
    const uint32_t before = links.items.size();
    for (uint32_t node = 1; node <= more.size(); ++node) {
      links.starts.push_back(before + more.links.starts[node]);
    }
    links.items.insert(links.items.end(), more.links.items.begin(), more.links.items.end());
    weights.insert(weights.end(), more.weights.begin(), more.weights.end());
    volumes.insert(volumes.end(), more.volumes.begin(), more.volumes.end());
  }

  template <typename Visit>
  void for_links(uint32_t node, Visit visit) const {
    for (uint32_t k = links.starts[node], end = links.starts[node + 1]; k < end; ++k) {
      visit(links.items[k], weights.empty() ? 1 : weights[k]);
    }
  }
};

/// The rows, then the columns, linked by an even sample of each row's entries.
LinkGraph bipartite_graph(const SparseTensor& matrix) {
  const Level& level = matrix.levels[1];
  const uint32_t rows = matrix.rows();
  LinkGraph graph;
  graph.links = collect_lists(rows + matrix.columns(), [&](auto add) {
    for (uint32_t row = 0; row < rows; ++row) {
      const int64_t length = level.offsets[row + 1] - level.offsets[row];
      for (int64_t k = 0; k < std::min<int64_t>(length, kMostLinks); ++k) {
        const int64_t sample = length > kMostLinks ? k * length / kMostLinks : k;
        const uint32_t column = rows + level.coordinates[level.offsets[row] + sample];
        add(row, column);
        add(column, row);
      }
    }
  });
  graph.volumes.resize(graph.size());
  for (uint32_t node = 0; node < graph.size(); ++node) {
    graph.volumes[node] = static_cast<float>(graph.links.length(node));
  }
  return graph;
}

/// Adds up a node's links by the label at their other end.
void tally_links(const LinkGraph& graph, uint32_t node, std::span<const uint32_t> labels,
                 Tally& tally) {
  graph.for_links(node, [&](uint32_t to, uint32_t weight) { tally.add(labels[to], weight); });
}

struct Partition {
  std::vector<uint32_t> labels;  ///< The community of each node.
  Lists members;
};

/// Numbers the labels in use from 0, in the order of their first nodes.
Partition make_partition(std::vector<uint32_t> labels) {
  std::vector<uint32_t> numbers = scattered_table(labels.size(), UINT32_MAX);
  uint32_t count = 0;
  for (uint32_t& label : labels) {
    if (numbers[label] == UINT32_MAX) numbers[label] = count++;
    label = numbers[label];
  }
  Lists members = collect_lists(count, [&](auto add) {
    for (uint32_t node = 0; node < labels.size(); ++node) add(labels[node], node);
  });
  return {std::move(labels), std::move(members)};
}

/// Louvain's local moves: each node joins the community that holds the largest share of its links,
/// less that community's volume over `reach`. Hubs thus stay alone until the reach is large.
Partition find_communities(const LinkGraph& graph, float reach) {
  std::vector<uint32_t> labels = scattered_table<uint32_t>(graph.size());
  std::iota(labels.begin(), labels.end(), 0);
  std::vector<float> volumes = scattered_table<float>(graph.size());
  std::ranges::copy(graph.volumes, volumes.begin());
  Tally tally(graph.size());
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (uint32_t node = 0; node < graph.size(); ++node) {
      // Labels are fetched two nodes ahead, and what they lead to one.
      if (node + 2 < graph.size()) {
        for (const uint32_t to : graph.links[node + 2]) __builtin_prefetch(&labels[to]);
        for (const uint32_t to : graph.links[node + 1]) {
          tally.prefetch(labels[to]);
          __builtin_prefetch(&volumes[labels[to]]);
        }
      }
      tally_links(graph, node, labels, tally);
      const float volume = graph.volumes[node];
      const float price = volume / reach;
      const auto gain = [&](uint32_t label) {
        return static_cast<float>(tally[label]) - price * volumes[label];
      };
      uint32_t best = labels[node];
      volumes[best] -= volume;
      float best_gain = gain(best);
      for (const uint32_t label : tally.keys()) {
        const float label_gain = gain(label);
        best = label_gain > best_gain ? label : best;
        best_gain = std::max(best_gain, label_gain);
      }
      tally.clear();
      volumes[best] += volume;
      labels[node] = best;
    }
  }
  return make_partition(std::move(labels));
}

/// A node for each of the communities [first, last), with its heaviest links.
LinkGraph contract_range(const LinkGraph& graph, const Partition& partition, uint32_t first,
                         uint32_t last, Tally& tally) {
  LinkGraph coarse;
  for (uint32_t label = first; label < last; ++label) {
    float volume = 0;
    for (const uint32_t node : partition.members[label]) {
      volume += graph.volumes[node];
      // A first pass lets the cache misses overlap; in the second, each would wait for the last.
      for (const uint32_t to : graph.links[node]) tally.prefetch(partition.labels[to]);
      tally_links(graph, node, partition.labels, tally);
    }
    std::span<uint32_t> kept = tally.keys();
    if (kept.size() > kMostLinks) {
      std::ranges::nth_element(kept, kept.begin() + kMostLinks, std::greater(),
                               [&](uint32_t to) { return tally[to]; });
      kept = kept.first(kMostLinks);
    }
    for (const uint32_t to : kept) {
      if (to == label) continue;
      coarse.links.items.push_back(to);
      coarse.weights.push_back(tally[to]);
    }
    coarse.links.close();
    coarse.volumes.push_back(volume);
    tally.clear();
  }
  return coarse;
}

LinkGraph contract(const LinkGraph& graph, const Partition& partition) {
  const uint32_t size = partition.members.size();
  LinkGraph coarse;
#pragma omp parallel if (graph.is_large())
  {
    Tally tally(size);
#pragma omp for ordered schedule(dynamic)
    for (uint32_t first = 0; first < size; first += kBatchNodes) {
      const LinkGraph batch =
          contract_range(graph, partition, first, std::min(first + kBatchNodes, size), tally);
#pragma omp ordered
      coarse.append(batch);
    }
  }
  return coarse;
}

/// The members of each community in turn. The next is always the one most tied to those already
/// placed from this community and the one before.
std::vector<uint32_t> chain_members(const LinkGraph& graph, const Partition& partition,
                                    std::span<const uint32_t> communities) {
  std::vector<uint32_t> order;
  std::vector<float> ties(graph.size());
  std::vector<bool> placed(graph.size());
  std::priority_queue<std::pair<float, uint32_t>> queue;
  for (size_t rank = 0; rank < communities.size(); ++rank) {
    const uint32_t current = communities[rank];
    const uint32_t next = communities[std::min(rank + 1, communities.size() - 1)];
    for (const uint32_t node : partition.members[current]) queue.emplace(ties[node], ~node);
    while (!queue.empty()) {
      const uint32_t node = ~queue.top().second;
      queue.pop();
      if (placed[node]) continue;
      placed[node] = true;
      order.push_back(node);
      graph.for_links(node, [&](uint32_t to, uint32_t weight) {
        const uint32_t label = partition.labels[to];
        if ((label != current && label != next) || placed[to]) return;
        ties[to] += static_cast<float>(weight) / graph.volumes[to];
        if (label == current) queue.emplace(ties[to], ~to);
      });
    }
  }
  return order;
}

/// Orders the communities of `graph` by the same method, then the nodes within each.
std::vector<uint32_t> order_nodes(const LinkGraph& graph, float reach, uint32_t most_chained) {
  const Partition partition = find_communities(graph, reach);
  const LinkGraph coarse = contract(graph, partition);
  std::vector<uint32_t> communities(coarse.size());
  std::iota(communities.begin(), communities.end(), 0);
  if (!coarse.weights.empty() && reach < kLastReach) {
    communities = order_nodes(coarse, reach * kReachGrowth, most_chained);
  }
  if (graph.size() <= most_chained) return chain_members(graph, partition, communities);
  std::vector<uint32_t> order;
  for (const uint32_t label : communities) {
    order.insert(order.end(), partition.members[label].begin(), partition.members[label].end());
  }
  return order;
}

/// Moves nodes to where their neighbours are densest, judged at several scales. This frees those
/// that an early merge put in the wrong community.
void settle_range(const LinkGraph& graph, uint32_t first, uint32_t last,
                  std::vector<uint32_t>& places) {
  std::array<std::vector<uint32_t>, kBinShifts.size()> bins;
  for (size_t s = 0; s < bins.size(); ++s) bins[s].resize((graph.size() >> kBinShifts[s]) + 1);
  const auto density = [&](uint32_t place) {
    return bins[0][place >> kBinShifts[0]] + bins[1][place >> kBinShifts[1]] +
           bins[2][place >> kBinShifts[2]];
  };
  for (uint32_t node = first; node < last; ++node) {
    for (const uint32_t to : graph.links[std::min(node + 2, last - 1)]) {
      __builtin_prefetch(&places[to]);
      __builtin_prefetch(&graph.links.starts[to]);
    }
    for (const uint32_t to : graph.links[node]) {
      const uint32_t weight = 16 * kHubLinks / (kHubLinks + graph.links.length(to));
      for (size_t s = 0; s < bins.size(); ++s) bins[s][places[to] >> kBinShifts[s]] += weight;
    }
    uint32_t best = places[node];
    uint32_t best_density = density(best);
    for (const uint32_t to : graph.links[node]) {
      const uint32_t there = density(places[to]);
      best = there > best_density ? places[to] : best;
      best_density = std::max(best_density, there);
    }
    for (const uint32_t to : graph.links[node]) {
      for (size_t s = 0; s < bins.size(); ++s) bins[s][places[to] >> kBinShifts[s]] = 0;
    }
    places[node] = best;
  }
}

/// The nodes [first, last) have no links among themselves, so they can move at the same time.
void settle(const LinkGraph& graph, uint32_t first, uint32_t last, std::vector<uint32_t>& places) {
  const uint32_t batch = std::max(kBatchNodes, (last - first) / 64);
#pragma omp parallel for schedule(dynamic) if (graph.is_large())
  for (uint64_t node = first; node < last; node += batch) {
    settle_range(graph, node, std::min<uint64_t>(node + batch, last), places);
  }
}

}  // namespace

std::vector<uint32_t> community_order(const SparseTensor& matrix) {
  const LinkGraph graph = bipartite_graph(matrix);
  const uint32_t rows = matrix.rows();
  const float mean_volume = static_cast<float>(graph.links.items.size() + 1) /
                            static_cast<float>(size_t{graph.size()} + 1);
  const std::vector<uint32_t> nodes =
      order_nodes(graph, kFirstReach * mean_volume, graph.size() / kLeastChainedNode);

  std::vector<uint32_t> places = scattered_table<uint32_t>(graph.size());
  for (uint32_t place = 0; place < graph.size(); ++place) places[nodes[place]] = place;
  settle(graph, rows, graph.size(), places);
  settle(graph, 0, rows, places);
  Lists by_place = collect_lists(graph.size(), [&](auto add) {
    for (uint32_t row = 0; row < rows; ++row) add(places[row], row);
  });
  return std::move(by_place.items);
}

}  // namespace sptune
