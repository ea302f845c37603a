#include "runtime/cases.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/workload/arguments.h"
#include "core/workload/reference.h"
#include "ops/catalogue.h"
#include "runtime/guard_pages.h"
#include "runtime/plan.h"

namespace sptune::test {
namespace {

double tolerance(DType dtype) {
  switch (dtype) {
    case DType::F64: return 1e-12;
    case DType::F32: return 3e-5;
    case DType::F16: return 2e-3;
    default: return 2e-2;
  }
}

bool close(double found, double expected, double tolerance) {
  if (std::isnan(expected)) return std::isnan(found);
  if (std::isinf(expected)) return found == expected;
  return std::abs(found - expected) <= tolerance * (1 + std::abs(expected));
}

void spoil(const Tensor& input) {
  if (input.size() == 0) return;
  Random random(input.size());
  for (const float value : {NAN, INFINITY, -INFINITY}) {
    if (random() % 2 == 0) input.set(static_cast<int64_t>(random() % input.size()), value);
  }
}

/// The outputs of one call, which hold `before` until then.
Tensors call(const Plan& plan, const Tensors& inputs, double before) {
  Tensors outputs = allocate_outputs(plan.workload());
  for (auto& [name, output] : outputs) {
    for (int64_t k = 0; k < output.size(); ++k) output.set(k, before);
    output = guarded(output, Side::After);
  }
  call_from_host(plan, inputs, outputs);
  return outputs;
}

}  // namespace

SparseTensor random_graph(Random& random) {
  const int rows = between(random, 1, 24);
  const int columns = between(random, 1, 24);
  std::vector<std::pair<int32_t, int32_t>> edges;
  const int hub = between(random, 0, rows - 1);
  for (int row = 0; row < rows; ++row) {
    const int degree = row == hub ? between(random, 0, 70) : std::max(between(random, -2, 6), 0);
    for (int k = 0; k < degree; ++k) edges.emplace_back(row, between(random, 0, columns - 1));
  }
  if (between(random, 0, 1) == 1) std::ranges::shuffle(edges, random);

  // Half of the graphs have weights that factor, some of them with both signs.
  const bool factors = between(random, 0, 1) == 1;
  const double least = between(random, 0, 2) == 0 ? -1.5 : 1;
  std::vector<int32_t> edge_rows;
  std::vector<int32_t> edge_columns;
  std::vector<double> weights;
  for (const auto& [row, column] : edges) {
    edge_rows.push_back(row);
    edge_columns.push_back(column);
    weights.push_back(factors ? (least + row % 3) * (least + column % 4) / 8.0
                              : between(random, -8, 8) / 8.0);
  }
  const std::vector<Array<int32_t>> coordinates = {edge_rows, edge_columns};
  return from_coordinates({rows, columns}, coordinates,
                          make_tensor(DType::F32, {std::ssize(weights)}, weights));
}

Workload workload_of(const std::string& op, std::optional<SparseTensor> graph, Dims dims,
                     const Settings& settings, DType dtype, std::optional<ValuesKind> values) {
  return make_workload({.program = op.starts_with("op ") ? parse_program(op, "test.sp", settings)
                                                         : load_operator(op, settings),
                        .graph = std::move(graph),
                        .dims = std::move(dims),
                        .dtype = dtype,
                        .values = values,
                        .generate_missing = true});
}

::testing::AssertionResult agrees_with_reference(const Workload& workload, const Schedule& schedule,
                                                 Inputs kind, const Target& target) try {
  Tensors inputs = generate_inputs(workload, 1);
  for (auto& [name, input] : inputs) {
    if (kind == Inputs::WithNanAndInf) spoil(input);
    input = guarded(input, Side::After);
  }
  if (!target.gpu) run_against_guard_pages(workload, schedule, target, inputs);
  const Plan plan(workload, schedule, target);
  const Tensors outputs = call(plan, inputs, NAN);
  const Tensors again = call(plan, inputs, 1);
  for (const auto& [name, expected] : interpret(workload, inputs)) {
    for (int64_t k = 0; k < expected.size(); ++k) {
      const double found = outputs.at(name).get(k);
      const double second = again.at(name).get(k);
      if (close(found, expected.get(k), tolerance(workload.dtype)) &&
          std::bit_cast<uint64_t>(found) == std::bit_cast<uint64_t>(second)) {
        continue;
      }
      return ::testing::AssertionFailure()
             << name << "[" << k << "] is " << found << " and then " << second << ", not "
             << expected.get(k) << ", in " << to_string(workload.dtype) << "\n"
             << to_string(workload.program) << "under\n"
             << to_string(schedule) << show_stage(workload, schedule, "loops");
    }
  }
  return ::testing::AssertionSuccess();
} catch (const std::exception& failure) {
  return ::testing::AssertionFailure() << failure.what() << ", under\n" << to_string(schedule);
}

}  // namespace sptune::test
