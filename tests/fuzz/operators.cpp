// Any text is refused with an `Error`, or is an operator that lowers by its default schedule. So
// is its gradient.
#include <algorithm>

#include "core/error.h"
#include "core/io/graph_source.h"
#include "core/language/gradient.h"
#include "schedule/lower.h"
#include "schedule/templates/template.h"

namespace sptune {
namespace {

/// Stand-ins for structures and indices take time in proportion to the extents that the text gives.
bool has_small_operands(const Program& program, const Dims& dims) {
  return std::ranges::all_of(program.operands, [&](const Operand& operand) {
    if (!operand.owns_structure() && !operand.index_range) return true;
    double elements = 1;
    for (const Axis& axis : operand.axes) {
      elements *= std::max(1.0, static_cast<double>(evaluate(axis.extent, dims)));
    }
    return elements < 1e5;
  });
}

void try_program(const Program& program) {
  WorkloadRequest request{.program = program, .generate_missing = true};
  to_string(request.program);
  for (const std::string& name : dimension_names(request.program)) request.dims[name] = 4;
  if (!has_small_operands(request.program, request.dims)) return;
  if (std::ranges::any_of(request.program.operands, &Operand::is_sparse)) {
    static const SparseTensor graph = load_graph("gen:uniform,nodes=4,degree=2").tensor;
    request.graph = graph;
  }
  const Workload workload = make_workload(request);
  lower_for(workload, default_schedule(workload, {}), {});
}

void try_operator(std::string_view text) {
  const Program program = parse_program(text, "fuzzed.sp");
  try_program(program);
  const Operand& some = program.operands[text.size() % program.operands.size()];
  try_program(gradient_of(program, some.name));
}

}  // namespace
}  // namespace sptune

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  try {
    sptune::try_operator({data, size});
  } catch (const sptune::Error&) {  // A refusal is a right answer.
  }
  return 0;
}
