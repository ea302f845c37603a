// What a plan demands of the tensors of a call.
#pragma once

#include "core/workload/workload.h"

namespace sptune {

/// Throws `Error` on a wrong name, shape, type or device, and on an output that overlaps another
/// operand.
void check_call(const Workload& workload, const Tensors& inputs, const Tensors& outputs,
                int device);

/// Throws `Error` unless the shapes agree but for axes of length 1.
void check_shape(std::string_view operand, const Shape& given, const Shape& wanted);

}  // namespace sptune
