#include "python_plan.h"

#include "arrays.h"
#include "core/error.h"

namespace sptune {
namespace {

Tensors import_inputs(const nb::dict& operands) {
  Tensors inputs;
  for (const auto [key, array] : operands) {
    const auto name = nb::cast<std::string_view>(key);
    inputs.emplace(name, import_anywhere(array, name));
  }
  return inputs;
}

}  // namespace

PythonPlan::PythonPlan(FoundPlan found)
    : device_(found.plan.target().device()), shared_(std::move(found)) {
  shared_.with_plan([&](const Plan& plan) {
    const Workload& workload = plan.workload();
    op_ = workload.program.name;
    dims_ = workload.dims;
    dtype_ = workload.dtype;
    for (const Operand& operand : workload.program.operands) {
      operand_names_.push_back(operand.name);
      if (workload.outputs.contains(operand.name)) output_names_.push_back(operand.name);
    }
  });
}

nb::object PythonPlan::call(nb::handle out, const nb::kwargs& operands) const {
  // Memory and streams on a GPU are the caller's library's, so `_gpu.py` sees to them.
  if (device_ != kHost) {
    return nb::module_::import_("sptune._gpu").attr("call")(nb::find(this), out, operands);
  }
  if (!out.is_none()) {
    queue(operands, out, /*stream=*/0);
    return nb::borrow(out);
  }
  bool to_torch = false;
  for (const auto [key, array] : operands) to_torch = to_torch || is_torch_tensor(array);
  return results(import_inputs(operands), to_torch);
}

nb::object PythonPlan::results(const Tensors& inputs, bool to_torch) const {
  Tensors outputs;
  for (const auto& [name, shape] : shared_.outputs()) {
    outputs.emplace(name, allocate_tensor(dtype_, shape));
  }
  without_gil([&] { shared_(inputs, outputs, /*stream=*/nullptr); });
  if (outputs.size() == 1) return export_tensor(std::move(outputs.begin()->second), to_torch);
  nb::list results;
  for (const std::string& name : output_names_) {
    results.append(export_tensor(std::move(outputs.at(name)), to_torch));
  }
  return nb::tuple(results);
}

void PythonPlan::queue(const nb::dict& operands, nb::handle out, uintptr_t stream) const {
  const Tensors inputs = import_inputs(operands);
  const Tensors outputs = import_outputs(out);
  without_gil([&] { shared_(inputs, outputs, reinterpret_cast<void*>(stream)); });
}

void PythonPlan::set_values(nb::handle values, const std::optional<std::string>& operand) {
  const std::string name =
      operand ? *operand : without_gil([&] { return shared_.graph_operand(); });
  const Tensor given = import_tensor(is_torch_tensor(values) ? values.attr("cpu")() : values, name);
  without_gil([&] { shared_.set_values(name, given); });
}

nb::dict PythonPlan::shapes(const SharedPlan::Shapes& by_name) const {
  nb::dict shapes;
  for (const std::string& name : operand_names_) {
    const auto found = by_name.find(name);
    if (found != by_name.end()) shapes[name.c_str()] = nb::tuple(nb::cast(found->second));
  }
  return shapes;
}

Tensors PythonPlan::import_outputs(nb::handle out) const {
  const bool is_tuple = nb::isinstance<nb::tuple>(out);
  const size_t count = is_tuple ? nb::len(out) : 1;
  if (count != output_names_.size()) {
    throw Error("{} has {} outputs, but out holds {}; pass a tuple in the order of plan.outputs",
                op_, output_names_.size(), count);
  }
  Tensors outputs;
  for (size_t k = 0; k < count; ++k) {
    const nb::handle array = is_tuple ? nb::borrow<nb::tuple>(out)[k] : out;
    outputs.emplace(output_names_[k], import_anywhere(array, output_names_[k], Use::Write));
  }
  return outputs;
}

}  // namespace sptune
