// What the Python side needs to know of an operator's text.
#include "bindings.h"
#include "core/language/gradient.h"
#include "core/language/suggestion.h"
#include "ops/catalogue.h"

namespace sptune {

void bind_operators(nb::module_& module) {
  module.attr("GRADIENT") = kGradientSetting;
  module.def("parameters", [](std::string_view op) {
    std::vector<std::string> names;
    for (const auto& setting : load_operator(op).settings) names.push_back(setting.first);
    return names;
  });
  module.def("dimensions", [](std::string_view op, const Settings& settings) {
    const Names names = dimension_names(load_operator(op, settings));
    return std::vector<std::string>(names.begin(), names.end());
  });
  module.def("array_operands", [](std::string_view op, const Settings& settings) {
    const Program program = load_operator(op, settings);
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    for (const Operand& operand : program.operands) {
      if (operand.owns_structure() && !is_read(program, operand.name)) continue;
      if (operand.role == Role::Input) inputs.push_back(operand.name);
      if (operand.role == Role::Output) outputs.push_back(operand.name);
    }
    return nb::make_tuple(inputs, outputs);
  });
  module.def("suggestion", [](std::string_view typed, const std::vector<std::string>& names) {
    return suggestion(typed, names);
  });
}

}  // namespace sptune
