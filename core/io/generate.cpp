#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "core/data/hash.h"
#include "core/io/formats.h"

namespace sptune {
namespace {

constexpr int64_t kMaxGeneratedEntries = int64_t{1} << 32;

struct Recipe {
  int64_t nodes = 20'000;
  int64_t degree = 16;
  int64_t seed = 0;
  int64_t block = 8;
};

/// Unlike the standard distributions, the same with every library, so a recipe names one graph.
class Draws {
 public:
  explicit Draws(int64_t seed) : counter_(mix_bits(seed)) {}
  /// In [0, 1).
  double unit() { return static_cast<double>(mix_bits(counter_++) >> 11) * 0x1p-53; }
  int64_t below(int64_t bound) { return static_cast<int64_t>(unit() * static_cast<double>(bound)); }

 private:
  uint64_t counter_;
};

/// A square matrix, from a function that appends the columns of each row in turn.
template <typename AppendRow>
SparseTensor from_rows(int64_t nodes, int64_t longest_row, AppendRow append_row) {
  std::vector<int64_t> offsets{0};
  std::vector<int32_t> columns;
  offsets.reserve(nodes + 1);
  columns.reserve(nodes * longest_row);
  for (int64_t row = 0; row < nodes; ++row) {
    append_row(row, columns);
    std::sort(columns.begin() + offsets.back(), columns.end());
    offsets.push_back(std::ssize(columns));
  }
  return from_csr(nodes, std::move(offsets), std::move(columns));
}

/// Dense square blocks at random places, as many in every row.
SparseTensor block_graph(const Recipe& recipe) {
  const int64_t side = recipe.block;
  const int64_t picks = (recipe.degree + side - 1) / side;
  std::vector<int64_t> places((recipe.nodes + side - 1) / side);
  std::iota(places.begin(), places.end(), 0);
  Draws draws(recipe.seed);
  return from_rows(recipe.nodes, picks * side, [&](int64_t row, std::vector<int32_t>& columns) {
    for (int64_t pick = 0; pick < picks; ++pick) {
      if (row % side == 0) {
        std::swap(places[pick], places[pick + draws.below(std::ssize(places) - pick)]);
      }
      const int64_t first = places[pick] * side;
      for (int64_t column = first; column < std::min(first + side, recipe.nodes); ++column) {
        columns.push_back(static_cast<int32_t>(column));
      }
    }
  });
}

/// A square grid, numbered row by row. Each node meets those nearest to it, and itself if the
/// degree is odd, so the matrix is symmetric.
SparseTensor mesh_graph(const Recipe& recipe) {
  const auto width = static_cast<int64_t>(std::ceil(std::sqrt(recipe.nodes)));
  const auto reach = static_cast<int64_t>(std::sqrt(recipe.degree)) + 1;
  using Step = std::pair<int64_t, int64_t>;
  std::vector<Step> steps;
  for (int64_t down = 0; down <= reach; ++down) {
    for (int64_t right = down == 0 ? 1 : -reach; right <= reach; ++right) {
      steps.insert(steps.end(), {{down, right}, {-down, -right}});
    }
  }
  std::ranges::stable_sort(steps, {},
                           [](Step s) { return s.first * s.first + s.second * s.second; });
  steps.resize(recipe.degree / 2 * 2);
  if (recipe.degree % 2 == 1) steps.emplace_back(0, 0);
  return from_rows(recipe.nodes, recipe.degree, [&](int64_t row, std::vector<int32_t>& columns) {
    for (const auto& [down, right] : steps) {
      const int64_t x = row % width + right;
      const int64_t column = row + down * width + right;
      if (x >= 0 && x < width && column >= 0 && column < recipe.nodes) {
        columns.push_back(static_cast<int32_t>(column));
      }
    }
  });
}

/// Consecutive nodes, before ids are shuffled. The earlier a member, the more edges it has, in and
/// out: the first `share` of the members have cbrt(`share`) of them, a power law of exponent 2.5.
struct Community {
  int64_t first = 0;
  int64_t size = 0;

  int64_t draw_member(Draws& draws) const {
    const double u = draws.unit();
    return first + static_cast<int64_t>(u * u * u * static_cast<double>(size));
  }
  int64_t entries_before(int64_t member, int64_t degree) const {
    const double share = static_cast<double>(member - first) / static_cast<double>(size);
    return std::llround(std::cbrt(share) * static_cast<double>(size * degree));
  }
};

std::vector<Community> draw_communities(const Recipe& recipe, Draws& draws) {
  const auto smallest = static_cast<double>(std::max<int64_t>(4 * recipe.degree, 16));
  std::vector<Community> communities;
  for (int64_t first = 0; first < recipe.nodes; first += communities.back().size) {
    const auto size = static_cast<int64_t>(smallest / std::max(draws.unit(), 1.0 / 32));
    communities.push_back({first, std::min(size, recipe.nodes - first)});
  }
  return communities;
}

/// Most edges stay in their community. `refusals` counts the draws for this edge that hit a node
/// which the row has already: a hub that has used up its community goes further afield.
int64_t draw_neighbour(const Community& home, const std::vector<Community>& all, int refusals,
                       Draws& draws) {
  if (refusals < 4 && draws.unit() < 0.9) return home.draw_member(draws);
  const int64_t anyone = draws.below(all.back().first + all.back().size);
  if (refusals >= 8) return anyone;
  return std::prev(std::ranges::upper_bound(all, anyone, {}, &Community::first))
      ->draw_member(draws);
}

SparseTensor social_graph(const Recipe& recipe) {
  const int64_t nodes = recipe.nodes;
  Draws draws(recipe.seed);
  const std::vector<Community> communities = draw_communities(recipe, draws);
  std::vector<int32_t> ids(nodes);
  std::iota(ids.begin(), ids.end(), 0);
  for (int64_t n = nodes - 1; n > 0; --n) std::swap(ids[n], ids[draws.below(n + 1)]);

  std::vector<int64_t> offsets(nodes + 1);
  for (const Community& home : communities) {
    int64_t given = 0;  // What a full row cannot take passes to the next.
    for (int64_t node = home.first; node < home.first + home.size; ++node) {
      const int64_t degree =
          std::min(home.entries_before(node + 1, recipe.degree) - given, nodes - 1);
      offsets[ids[node] + 1] = degree;
      given += degree;
    }
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());

  std::vector<int32_t> columns(offsets.back());
  std::vector<int32_t> last_taken_by(nodes, -1);
  for (const Community& home : communities) {
    for (auto node = static_cast<int32_t>(home.first); node < home.first + home.size; ++node) {
      const std::span row(columns.data() + offsets[ids[node]],
                          columns.data() + offsets[ids[node] + 1]);
      last_taken_by[node] = node;
      for (int32_t& column : row) {
        int64_t neighbour = node;
        for (int refusals = 0; last_taken_by[neighbour] == node; ++refusals) {
          neighbour = draw_neighbour(home, communities, refusals, draws);
        }
        last_taken_by[neighbour] = node;
        column = ids[neighbour];
      }
      std::ranges::sort(row);
    }
  }
  return from_csr(nodes, std::move(offsets), std::move(columns));
}

Recipe parse_recipe(std::string_view kind, std::span<const std::string_view> assignments) {
  std::map<std::string_view, int64_t> given;
  for (const std::string_view assignment : assignments) {
    const std::string_view key = assignment.substr(0, assignment.find('='));
    if (key != "nodes" && key != "degree" && key != "seed" && (key != "block" || kind != "block")) {
      throw Error("unknown key {}; the keys are nodes, degree, seed, and block for gen:block",
                  excerpt(key));
    }
    const auto number =
        parse_integer(assignment.substr(std::min(key.size() + 1, assignment.size())));
    const int64_t least = key == "block" ? 1 : 0;
    const int64_t most = key == "seed" ? INT64_MAX : kMaxExtent;
    if (!number || *number < least || *number > most) {
      throw Error("{} needs a whole number from {} to {}", excerpt(assignment), least, most);
    }
    given[key] = *number;
  }
  Recipe recipe;
  recipe.nodes = given.emplace("nodes", recipe.nodes).first->second;
  recipe.degree = given.emplace("degree", std::min(recipe.degree, recipe.nodes / 2)).first->second;
  recipe.seed = given["seed"];
  recipe.block = given.emplace("block", kind == "block" ? recipe.block : 1).first->second;
  if (recipe.degree > recipe.nodes) {
    throw Error("the degree, {}, is more than the {} nodes", recipe.degree, recipe.nodes);
  }
  if (const int64_t entries = recipe.nodes * std::max(recipe.degree, recipe.block);
      entries > kMaxGeneratedEntries) {
    throw Error("that is {} entries, and the limit is {}", entries, kMaxGeneratedEntries);
  }
  return recipe;
}

}  // namespace

LoadedGraph generate_graph(std::string_view recipe_text) {
  const std::map<std::string_view, SparseTensor (*)(const Recipe&)> generators = {
      {"social", social_graph},
      {"uniform", block_graph},
      {"mesh", mesh_graph},
      {"block", block_graph}};
  const std::vector<std::string_view> words = split_words(recipe_text, ",");
  const std::string_view kind = words.empty() ? "" : words[0];
  if (!generators.contains(kind)) {
    throw Error("unknown kind {}; the kinds are social, uniform, mesh and block", excerpt(kind));
  }
  const Recipe recipe = parse_recipe(kind, std::span(words).subspan(1));
  return {generators.at(kind)(recipe), fmt::format("generated, {}, nodes={}, degree={}, seed={}",
                                                   kind, recipe.nodes, recipe.degree, recipe.seed)};
}

}  // namespace sptune
