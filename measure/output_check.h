// Decides whether a kernel's outputs are right.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/workload/workload.h"

namespace sptune {

/// Fills the outputs with NaN, so that an element which a kernel skips shows.
void poison(const Tensors& outputs);

/// Holds one kernel's outputs, to compare with the interpreter and with other kernels. Each check
/// describes the first difference that rounding does not explain, if there is one.
class OutputCheck {
 public:
  OutputCheck(Workload workload, Tensors expected);

  /// On a sample of elements, which includes those of the longest rows and of empty ones.
  std::optional<std::string> against_interpreter(const Tensors& inputs) const;
  /// On every element.
  std::optional<std::string> against(const Tensors& outputs) const;

  /// Two results agree if they differ by at most `absolute + relative * |expected|`.
  struct Tolerance {
    double absolute = 0;
    double relative = 0;
  };

 private:
  Workload workload_;
  Tensors expected_;
  std::map<std::string, Tolerance> tolerances_;
};

}  // namespace sptune
