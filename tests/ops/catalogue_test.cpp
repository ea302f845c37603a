#include "ops/catalogue.h"

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "core/error.h"
#include "core/workload/arguments.h"
#include "core/workload/reference.h"

namespace sptune {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// Three rows, the second of them empty, with a duplicate and out of order.
SparseTensor small_graph() {
  const std::vector<Array<int32_t>> coordinates{std::vector{2, 0, 2, 0, 2},
                                                std::vector{3, 1, 0, 1, 2}};
  return from_coordinates({3, 4}, coordinates);
}

bool takes_graph(const Program& program) {
  return !program.views.empty() || std::ranges::any_of(program.operands, &Operand::owns_structure);
}

TEST(Catalogue, EveryOperatorHasItsFileNameAndASummary) {
  ASSERT_EQ(built_in_operators().size(), 31);
  EXPECT_TRUE(std::ranges::is_sorted(built_in_operators(), {}, &BuiltIn::name));
  for (const BuiltIn& built_in : built_in_operators()) {
    EXPECT_EQ(load_operator(built_in.name).name, built_in.name);
    EXPECT_TRUE(built_in.text.starts_with("# ") && built_in.summary().ends_with('.'));
  }
}

TEST(Catalogue, EveryOperatorNeedsNothingButAGraph) {
  for (const BuiltIn& built_in : built_in_operators()) {
    SCOPED_TRACE(built_in.name);
    WorkloadRequest request{.program = load_operator(built_in.name), .generate_missing = true};
    if (takes_graph(request.program)) request.graph = small_graph();
    const Workload workload = make_workload(request);
    const Tensors inputs = generate_inputs(workload, 1);
    const std::string& output = workload.outputs.begin()->first;
    EXPECT_TRUE(std::isfinite(interpret_elements(workload, inputs, output, {{0}})[0]));
  }
}

TEST(Catalogue, RaggedOperatorsAndScatterNeedNoGraph) {
  for (const std::string_view name : {"segment_reduce", "ragged_sum", "scatter_nd"}) {
    const Workload workload =
        make_workload({.program = load_operator(name), .generate_missing = true});
    EXPECT_GT(workload.structures.begin()->second.entries(), 100000) << name;
  }
}

TEST(Catalogue, AWorkloadCanBeMadeAgainFromItsOwnParts) {
  for (const BuiltIn& built_in : built_in_operators()) {
    SCOPED_TRACE(built_in.name);
    const Program program = load_operator(built_in.name);
    if (!takes_graph(program)) continue;
    const Workload first =
        make_workload({.program = program, .graph = small_graph(), .generate_missing = true});
    const Workload second =
        make_workload({.program = parse_program(program.text, program.origin, program.settings),
                       .structures = first.structures,
                       .operands = first.indices,
                       .dims = first.dims,
                       .values = first.values});
    ASSERT_EQ(first.inputs, second.inputs);
    ASSERT_EQ(first.outputs, second.outputs);

    const Tensors inputs = generate_inputs(first, 2);
    const auto [name, whole] = *interpret(first, inputs).begin();
    std::vector<int64_t> all(whole.size());
    std::iota(all.begin(), all.end(), 0);
    EXPECT_THAT(interpret_elements(second, inputs, name, all),
                testing::ElementsAreArray(whole.elements<double>()));
  }
}

TEST(Catalogue, PlainSpmmIsNothingButItsSum) {
  const Program program = load_operator("spmm");
  ASSERT_EQ(program.stages.size(), 1);
  EXPECT_EQ(program.stages[0].value, reduced());
  EXPECT_EQ(program.find_operand("Y0"), nullptr);
}

TEST(Catalogue, OneGroupLeavesNoTraceInConv2d) {
  EXPECT_THAT(to_string(load_operator("conv2d")), HasSubstr("padded[n, c, y + r, x + s]"));
}

TEST(Catalogue, SuggestsTheNearestName) {
  EXPECT_THAT([] { load_operator("smpm"); },
              ThrowsMessage<Error>(HasSubstr("unknown operator 'smpm'; did you mean 'spmm'?")));
}

TEST(Catalogue, NamesAFileThatCannotBeRead) {
  EXPECT_THAT([] { load_operator("absent.sp"); },
              ThrowsMessage<Error>("cannot read absent.sp: No such file or directory"));
}

}  // namespace
}  // namespace sptune
