// Whatever the schedule, a plan computes what the interpreter does. SPTUNE_PROPERTY_CASES sets how
// many cases each operator gets.
#include <algorithm>
#include <array>

#include "ops/catalogue.h"
#include "runtime/assembler.h"
#include "runtime/cases.h"
#include "runtime/plan.h"
#include "schedule/steps/steps.h"
#include "schedule/templates/template.h"
#include "stand_in.h"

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
  const std::vector<Settings> relational = {{}, {{"grouped", "false"}}, {{"project", "true"}}};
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
      built_in("attention_backward", {{"H", 3}, {"D", 20}}, flag("dropout")),
      built_in("gat_backward", {{"H", 3}, {"D", 20}}, flag("dropout")),
      built_in("edge_softmax_backward", {{"H", 9}}),
      built_in("spmm_backward", {{"F", 20}, {"H", 2}},
               {{}, {{"reduce", "min"}, {"weights", "true"}}, {{"ties", "shared"}}}),
      built_in("rgcn_backward", {{"R", 4}, {"F", 9}, {"O", 20}}),
      built_in("segment_reduce_backward", {{"F", 20}}, reductions),
      built_in("csr_reduce", {}, reductions),
      built_in("csr_scale", {}, each("alpha", {"2.5"})),
      built_in("csr2bsr", {{"R", 4}, {"C", 4}}),
      built_in("hyper_gnn", {{"F", 20}}),
      built_in("rgcn", {{"R", 4}, {"F", 9}, {"O", 20}}, relational),
      built_in("rgcn_hetero", {{"R", 4}, {"F", 9}, {"O", 20}}, relational),
      built_in("segment_reduce", {{"F", 20}}, reductions),
      built_in("tensor_sum", {}),
      built_in("masked_tensor_sum", {}),
      built_in("ragged_sum", {}, each("levels", {"1", "2"})),
      dense("scatter_nd", {{"D", 20}, {"U", 60}, {"F", 20}},
            each("mode", {"update", "add", "mul", "min", "max"})),
      dense("gemm", {{"M", 40}, {"N", 40}, {"K", 40}},
            {{}, {{"transpose_a", "true"}}, {{"transpose_b", "true"}}}),
      dense("zero_pad2d", {{"N", 2}, {"C", 3}, {"H", 9}, {"W", 20}}, each("pad", {"1", "3"})),
      dense("conv2d", {{"N", 2}, {"C", 3}, {"H", 6}, {"W", 12}, {"O", 20}},
            {{{"pad", "1"}}, {{"pad", "2"}, {"stride", "2"}, {"dilation", "2"}, {"bias", "true"}}}),
      dense("cross_entropy", {{"B", 9}, {"C", 40}}),
      dense("lltm", {{"B", 20}, {"I", 9}, {"S", 9}, {"C", 5}}),
      {"gatv2", SPTUNE_SOURCE "/examples/gatv2.sp", {{"H", 3}, {"D", 20}}},
      {"mttkrp", SPTUNE_SOURCE "/examples/mttkrp.sp", {{"K", 9}, {"F", 20}}},
      {"nested_walks",
       "op two_hops(A: [M, sparse N], X: [M, F]) -> (Y: [M, F]) {\n"
       "  Y[i, f] = sum(k in A[i], j in A'[k]) A[i, k] * A[j, k] * X[j, f] }",
       {{"F", 12}}},
      {"hits",
       "op hits(A: [M, sparse N], X: [M, F]) -> (Y: [M, F], B: [A, F]) {\n"
       "  t[i] = sum(j in A[i], k < 2) if i > 0 and j + k < N then A[i - 1, j + k] else 0\n"
       "  Y[i, f] = t[i] * X[i, f]\n"
       "  B[i, j in A[i], f] = if j > 0 then exp(A[i, j - 1]) * X[i, f] else 3 }",
       {{"F", 12}},
       {{}},
       2},
      {"closed_walks",
       "op closed(A: [M, sparse N], X: [M, F]) -> (Y: [M, F]) {\n"
       "  t[] = sum(i < M, j in A[i], k in A'[j]) if i < N then A[k, i] else 0\n"
       "  Y[i, f] = t[] * X[i, f] }",
       {{"F", 3}}},
      {"guards",
       "op guarded(A: [M, sparse N], X: [N, F]) -> (Y: [M, F]) {\n"
       "  t[i, f] = mean(j in A[i] if X[j, f] > 0) if f > 0 then X[j, f - 1] else 2\n"
       "  Y[i, f] = max(j in A[i] if t[i, f] < 0.3) X[j, f] + t[i, f] }",
       {{"F", 12}}},
  };
}

constexpr std::array kTypes = {DType::F32, DType::F64, DType::BF16, DType::F16};

/// Consecutive seeds go through the types, and every seventh has no entries or no rows.
Workload random_workload(const Subject& subject, int seed, Random& random) {
  Dims dims;
  for (const auto& [name, most] : subject.most) {
    dims[name] = between(random, 1, static_cast<int>(most));
  }
  const auto pick = [&](const auto& list) {
    return list[between(random, 0, static_cast<int>(list.size()) - 1)];
  };
  const Settings settings = pick(subject.variants);
  const DType dtype = kTypes[seed % kTypes.size()];
  if (!subject.on_graph) return workload_of(subject.op, {}, dims, settings, dtype);
  const ValuesKind values = pick(std::array{ValuesKind::None, ValuesKind::Fixed, ValuesKind::Call});
  const std::vector<int64_t> no_entries(pick(std::array{1, 4}));
  return workload_of(subject.op, seed % 7 == 6 ? from_csr(3, no_entries, {}) : random_graph(random),
                     dims, settings, dtype, values);
}

/// Differs from subject to subject, so that each meets other graphs and steps.
Random random_for(const Subject& subject, int seed) {
  std::seed_seq label(subject.label.begin(), subject.label.end());
  return Random(Random(label)() + seed);
}

Inputs inputs_for(int seed) { return seed % 3 == 2 ? Inputs::WithNanAndInf : Inputs::Finite; }

int cases_for(const Subject& subject) { return subject.weight * property_cases(); }

/// The default for seed 0, and otherwise any config.
Schedule drawn_from_space(const Workload& workload, const Target& target, int seed,
                          Random& random) {
  const Template tuned(workload, target);
  EXPECT_EQ(to_string(tuned.schedule(tuned.starting_configs().front())),
            to_string(default_schedule(workload, target)));
  Config config = tuned.starting_configs().front();
  for (size_t knob = 0; seed > 0 && knob < config.size(); ++knob) {
    config[knob] = between(random, 0, static_cast<int>(tuned.space()[knob].values.size()) - 1);
  }
  return tuned.schedule(config);
}

class Property : public ::testing::TestWithParam<Subject> {};

TEST_P(Property, RandomSchedulesAgreeWithTheReference) {
  for (int seed = 0; seed < cases_for(GetParam()); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random = random_for(GetParam(), seed);
    const Workload workload = random_workload(GetParam(), seed, random);
    const Schedule schedule = random_schedule(workload, random);
    ASSERT_EQ(parse_schedule(to_string(schedule)), schedule);
    ASSERT_TRUE(agrees_with_reference(workload, schedule, inputs_for(seed)));
  }
}

TEST_P(Property, EveryConfigOfTheSpaceIsLegalAndRight) {
  for (int seed = 0; seed < cases_for(GetParam()) / 2; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random = random_for(GetParam(), seed);
    const Workload workload = random_workload(GetParam(), seed, random);
    // Tiny caches bring out the knobs that large graphs have.
    const bool wide = between(random, 0, 1) == 1;
    const Target target{.threads = 3,
                        .vector_bytes = wide ? 64 : 32,
                        .vector_registers = wide ? 32 : 16,
                        .l2_bytes = 64};
    ASSERT_TRUE(agrees_with_reference(workload, drawn_from_space(workload, target, seed, random),
                                      inputs_for(seed)));
  }
}

// Mini-batches run the code of an earlier graph, so lowering may look at nothing that the key
// lacks.
TEST_P(Property, GraphsWithOneLoweringKeyGetTheSameLoops) {
  Random random = random_for(GetParam(), 0);
  const Workload first = random_workload(GetParam(), 0, random);
  if (!GetParam().on_graph || !lowering_key(first)) return;
  const Target target = host_target(3);
  const Schedule schedule = default_schedule(first, target);
  Dims dims = GetParam().most;
  for (auto& [name, size] : dims) size = first.dims.at(name);
  for (int compared = 0, tries = 0; compared < 3; ++tries) {
    ASSERT_LT(tries, 100);
    const Workload other = workload_of(
        GetParam().op, tries == 0 ? from_csr(3, std::vector<int64_t>(4), {}) : random_graph(random),
        dims, first.program.settings, first.dtype, first.values);
    if (lowering_key(other) != lowering_key(first)) continue;
    EXPECT_EQ(show_stage(other, schedule, "flat", target),
              show_stage(first, schedule, "flat", target));
    ++compared;
  }
}

TEST_P(Property, RandomSchedulesAgreeOnTheEmulatedGpu) {
  const Target gpu = stand_in_gpu();
  for (int seed = 0; seed < cases_for(GetParam()) / 2; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random = random_for(GetParam(), seed);
    const Workload workload = random_workload(GetParam(), seed, random);
    ASSERT_TRUE(agrees_with_reference(workload, random_schedule(workload, random, gpu),
                                      inputs_for(seed), gpu));
  }
}

TEST_P(Property, EveryConfigOfAGpusSpaceIsLegalAndRight) {
  const Target gpu = stand_in_gpu();
  for (int seed = 0; seed < cases_for(GetParam()) / 2; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random = random_for(GetParam(), seed);
    const Workload workload = random_workload(GetParam(), seed, random);
    const Schedule schedule = drawn_from_space(workload, gpu, seed, random);
    ASSERT_TRUE(agrees_with_reference(workload, schedule, inputs_for(seed), gpu));
    if (seed < 2 && has_assembler()) {
      ASSERT_TRUE(assemble(workload, schedule, seed == 0 ? "sm_90" : "sm_80").succeeded);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Operators, Property, ::testing::ValuesIn(subjects()),
                         [](const auto& info) { return info.param.label; });

TEST(PropertySubjects, CoverTheCatalogue) {
  const std::vector<Subject> all = subjects();
  for (const BuiltIn& op : built_in_operators())
    EXPECT_GT(std::ranges::count(all, op.name, &Subject::op), 0) << op.name;
}

TEST(PropertySubjects, CoverEveryStep) {
  Names unused;
  for (const Verb& verb : verbs()) unused.emplace(verb.name);
  for (const Subject& subject : subjects()) {
    for (int seed = 0; seed < cases_for(subject) && !unused.empty(); ++seed) {
      Random random = random_for(subject, seed);
      const Workload workload = random_workload(subject, seed, random);
      for (const Step& step : random_schedule(workload, random)) unused.erase(step.verb);
    }
  }
  EXPECT_EQ(unused, Names{});
}

TEST(RareSchedules, HubsUnderColumnBlocksThatEncloseTheWindows) {
  Random random(1);
  const Workload workload =
      workload_of("spmm", random_graph(random), {{"F", 5}}, {{"reduce", "mean"}});
  EXPECT_TRUE(agrees_with_reference(
      workload, parse_schedule("split_hubs A 4; column_blocks A 2; bind i.window entries;"
                               "reorder j.block i.window i.class i h j f; vectorize f")));
}

TEST(RareSchedules, HubsUnderAccumulatorsForAWholeWindow) {
  Random random(1);
  const Workload workload = workload_of("spmm", random_graph(random), {{"F", 5}});
  EXPECT_TRUE(agrees_with_reference(
      workload, parse_schedule("split_hubs A 4; windows A 3; cache_write i.window")));
}

TEST(RareSchedules, AConditionThatNeverHolds) {
  Random random(1);
  const Workload workload = workload_of(
      "op never(A: [M, sparse N], X: [M, F]) -> (Y: [M, F]) {\n"
      "  Y[i, f] = 1 + sum(k < 3 if F > 5) X[i, f] }",
      random_graph(random), {{"F", 5}});
  EXPECT_TRUE(agrees_with_reference(workload, parse_schedule("reorder k f; cache_write k")));
}

TEST(RareSchedules, APrefetchThatLooksAheadToADivisorOfZero) {
  const Workload workload =
      workload_of("op wrap(X: [M]) -> (Y: [M]) { Y[i] = X[i % (M - i)] }", {}, {{"M", 5}});
  EXPECT_TRUE(agrees_with_reference(workload, parse_schedule("prefetch X i 1")));
}

TEST(PropertySubjects, CoverWhatOnlyAGpuHas) {
  const Target gpu = generic_gpu_target();
  std::map<std::string, int> uses = {{"barrier", 0},
                                     {"along thread.x", 0},
                                     {"along thread.y", 0},
                                     {"along thread.z", 0},
                                     {"block.z for", 0}};
  for (const Subject& subject : subjects()) {
    for (int seed = 0; seed < cases_for(subject) / 2; ++seed) {
      Random random = random_for(subject, seed);
      const Workload workload = random_workload(subject, seed, random);
      const std::string loops =
          show_stage(workload, random_schedule(workload, random, gpu), "loops");
      for (auto& [text, count] : uses) count += loops.find(text) != std::string::npos ? 1 : 0;
      if (std::ranges::all_of(uses, [](const auto& use) { return use.second >= 3; })) return;
    }
  }
  FAIL() << ::testing::PrintToString(uses);
}

TEST(DefaultSchedule, ForManyCallsIsRight) {
  for (const Subject& subject : subjects()) {
    SCOPED_TRACE(subject.label);
    Random random = random_for(subject, 0);
    const Workload workload = random_workload(subject, 0, random);
    const Target small_caches{.threads = 3, .l2_bytes = 64, .l3_bytes = 1024};
    ASSERT_TRUE(agrees_with_reference(workload,
                                      default_schedule(workload, small_caches, kCallsForPacking)));
  }
}

TEST(DefaultSchedule, IsRightAtEveryWidth) {
  for (const Subject& subject : subjects()) {
    if (subject.label != "spmm" && subject.label != "sddmm") continue;
    for (int width = 1; width <= 130; ++width) {
      SCOPED_TRACE("width " + std::to_string(width));
      Random random = random_for(subject, width);
      const Workload workload =
          workload_of(subject.op, random_graph(random), {{"F", width}}, {}, kTypes[random() % 4]);
      ASSERT_TRUE(agrees_with_reference(workload, default_schedule(workload, host_target(3))));
    }
  }
}

}  // namespace
}  // namespace sptune::test
