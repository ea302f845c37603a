// sptune.Plan: a plan that takes and gives Python's arrays.
#pragma once

#include <string>
#include <vector>

#include "bindings.h"
#include "runtime/shared_plan.h"

namespace sptune {

class PythonPlan {
 public:
  explicit PythonPlan(FoundPlan found);

  const SharedPlan& shared() const { return shared_; }
  const std::string& op() const { return op_; }
  const Dims& dims() const { return dims_; }
  DType dtype() const { return dtype_; }
  int device() const { return device_; }

  nb::object call(nb::handle out, const nb::kwargs& operands) const;
  /// New outputs, as NumPy arrays or torch tensors. Only for the CPU.
  nb::object results(const Tensors& inputs, bool to_torch) const;
  void queue(const nb::dict& operands, nb::handle out, uintptr_t stream) const;
  void set_values(nb::handle values, const std::optional<std::string>& operand);

  /// In the order of the operator's signature.
  nb::dict shapes(const SharedPlan::Shapes& by_name) const;

 private:
  Tensors import_outputs(nb::handle out) const;

  std::string op_;
  Dims dims_;
  DType dtype_;
  int device_;
  std::vector<std::string> operand_names_, output_names_;
  SharedPlan shared_;
};

}  // namespace sptune
