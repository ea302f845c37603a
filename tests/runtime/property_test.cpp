// Whatever the schedule, a plan computes what the interpreter does. SPTUNE_PROPERTY_CASES sets how
// many cases each operator gets.
#include <algorithm>
#include <cstdlib>

#include "core/error.h"
#include "ops/catalogue.h"
#include "runtime/cases.h"
#include "schedule/templates/template.h"

namespace sptune::test {
namespace {

struct Subject {
  std::string label;
  std::string op;
  Dims most;  ///< Each dimension is drawn from 1 to this.
  std::vector<Settings> variants = {{}};
  int weight = 1;
  bool on_graph = true;
};

void PrintTo(const Subject& subject, std::ostream* out) { *out << subject.label; }

std::vector<Settings> each(const std::string& name, const std::vector<std::string>& values) {
  std::vector<Settings> variants;
  variants.reserve(values.size());
  for (const std::string& value : values) variants.push_back({{name, value}});
  return variants;
}

std::vector<Subject> subjects() {
  const auto reductions = each("reduce", {"sum", "mean", "max", "min"});
  const auto flag = [](const std::string& name) { return each(name, {"false", "true"}); };
  const auto built_in = [](const std::string& name, Dims most,
                           std::vector<Settings> variants = {{}}, int weight = 1) {
    return Subject{name, name, std::move(most), std::move(variants), weight};
  };
  const auto dense = [](const std::string& name, Dims most, std::vector<Settings> variants = {{}}) {
    return Subject{name, name, std::move(most), std::move(variants), 1, false};
  };
  return {
      built_in("spmm", {{"F", 130}}, reductions, 6),
      {"spmm_heads", "spmm", {{"F", 20}, {"H", 3}}, {{}, {{"alpha", "2"}, {"beta", "0.5"}}}},
      built_in("sddmm", {{"F", 130}, {"H", 2}}, {{}}, 4),
      built_in("batch_spmm", {{"F", 20}, {"B", 3}}),
      built_in("spmm_dense_iter", {{"F", 20}}),
      built_in("bsr_spmm", {{"F", 20}, {"R", 4}, {"C", 3}}),
      built_in("ell_spmm", {{"F", 20}, {"R", 2}, {"C", 2}}),
      built_in("edge_softmax", {{"H", 9}}),
      built_in("attention", {{"H", 3}, {"D", 20}}, flag("dropout")),
      built_in("gat", {{"H", 3}, {"D", 20}}, flag("dropout")),
      built_in("csr_reduce", {}, reductions),
      built_in("csr_scale", {}, each("alpha", {"2.5"})),
      built_in("csr2bsr", {{"R", 4}, {"C", 4}}),
      built_in("hyper_gnn", {{"F", 20}}),
      built_in("rgcn", {{"R", 4}, {"F", 9}, {"O", 20}}, flag("grouped")),
      built_in("rgcn_hetero", {{"R", 4}, {"F", 9}, {"O", 20}}, flag("grouped")),
      built_in("segment_reduce", {{"F", 20}}, reductions),
      built_in("tensor_sum", {}),
      built_in("masked_tensor_sum", {}),
      built_in("ragged_sum", {}),
      dense("scatter_nd", {{"D", 20}, {"U", 60}, {"F", 20}},
            each("mode", {"update", "add", "mul", "min", "max"})),
      dense("gemm", {{"M", 40}, {"N", 40}, {"K", 40}}),
      dense("zero_pad2d", {{"N", 2}, {"C", 3}, {"H", 9}, {"W", 20}}, each("pad", {"1", "3"})),
      dense("conv2d", {{"N", 2}, {"C", 3}, {"H", 6}, {"W", 12}, {"O", 20}},
            {{{"pad", "1"}}, {{"pad", "2"}, {"stride", "2"}, {"dilation", "2"}, {"bias", "true"}}}),
      dense("cross_entropy", {{"B", 9}, {"C", 40}}),
      dense("lltm", {{"B", 20}, {"I", 9}, {"S", 9}, {"C", 5}}),
      {"nested_walks",
       "op two_hops(A: [M, sparse N], X: [M, F]) -> (Y: [M, F]) {\n"
       "  Y[i, f] = sum(k in A[i], j in A'[k]) A[i, k] * A[j, k] * X[j, f] }",
       {{"F", 12}}},
      {"guards",
       "op guarded(A: [M, sparse N], X: [N, F]) -> (Y: [M, F]) {\n"
       "  t[i, f] = mean(j in A[i] if X[j, f] > 0) if f > 0 then X[j, f - 1] else 2\n"
       "  Y[i, f] = max(j in A[i] if t[i, f] < 0.3) X[j, f] + t[i, f] }",
       {{"F", 12}}},
  };
}

Workload random_workload(const Subject& subject, Random& random) {
  Dims dims;
  for (const auto& [name, most] : subject.most)
    dims[name] = between(random, 1, static_cast<int>(most));
  const auto pick = [&](const auto& list) {
    return list[between(random, 0, static_cast<int>(list.size()) - 1)];
  };
  const Settings settings = pick(subject.variants);
  const DType dtype =
      pick(std::vector{DType::F32, DType::F32, DType::F32, DType::F64, DType::BF16, DType::F16});
  if (!subject.on_graph) return workload_of(subject.op, {}, dims, settings, dtype);
  const ValuesKind values =
      pick(std::vector{ValuesKind::None, ValuesKind::Fixed, ValuesKind::Call});
  return workload_of(subject.op, random_graph(random), dims, settings, dtype, values);
}

int cases_for(const Subject& subject) {
  const char* given = std::getenv("SPTUNE_PROPERTY_CASES");
  return subject.weight * (given ? std::stoi(given) : 8);
}

class Property : public ::testing::TestWithParam<Subject> {};

TEST_P(Property, RandomSchedulesAgreeWithTheReference) {
  for (int seed = 0; seed < cases_for(GetParam()); ++seed) {
    Random random(seed);
    const Workload workload = random_workload(GetParam(), random);
    const Schedule schedule = random_schedule(workload, random);
    SCOPED_TRACE("seed " + std::to_string(seed));
    ASSERT_EQ(parse_schedule(to_string(schedule)), schedule);
    ASSERT_TRUE(agrees_with_reference(workload, schedule));
  }
}

TEST_P(Property, EveryConfigOfTheSpaceIsLegalAndRight) {
  for (int seed = 0; seed < cases_for(GetParam()) / 2; ++seed) {
    Random random(seed);
    const Workload workload = random_workload(GetParam(), random);
    // Tiny caches bring out the knobs that large graphs have.
    const Target target{.threads = 3,
                        .vector_bytes = seed % 2 == 0 ? 32 : 64,
                        .vector_registers = seed % 2 == 0 ? 16 : 32,
                        .l2_bytes = 64};
    const Template tuned(workload, target);
    SCOPED_TRACE("seed " + std::to_string(seed));
    ASSERT_EQ(tuned.schedule(tuned.default_config()), default_schedule(workload, target));
    Config config = tuned.default_config();
    for (size_t knob = 0; seed > 0 && knob < config.size(); ++knob) {
      config[knob] = between(random, 0, static_cast<int>(tuned.space()[knob].values.size()) - 1);
    }
    ASSERT_TRUE(agrees_with_reference(workload, tuned.schedule(config)));
  }
}

INSTANTIATE_TEST_SUITE_P(Operators, Property, ::testing::ValuesIn(subjects()),
                         [](const auto& info) { return info.param.label; });

TEST(PropertySubjects, CoverTheCatalogue) {
  const std::vector<Subject> all = subjects();
  for (const BuiltIn& op : built_in_operators())
    EXPECT_GT(std::ranges::count(all, op.name, &Subject::op), 0) << op.name;
}

}  // namespace
}  // namespace sptune::test
