// An operator with everything that is fixed before a kernel is built.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "core/data/sparse_tensor.h"
#include "core/data/tensor.h"
#include "core/language/program.h"

namespace sptune {

/// The most that a dimension, or the size of an operand, can be.
inline constexpr int64_t kMaxElements = int64_t{1} << 48;

/// Where the values of sparse inputs come from. Those of a ragged input come with every call.
enum class ValuesKind : uint8_t {
  None,   ///< Every entry is 1.
  Fixed,  ///< `SparseTensor::values`, contiguous and in the compute type.
  Call,   ///< An argument of every call, in the workload's type.
};

using Structures = std::map<std::string, SparseTensor, std::less<>>;

/// Cheap to copy. No access of its program can leave an operand.
struct Workload {
  Program program;
  Dims dims;         ///< Every dimension.
  Names graph_dims;  ///< Those that a structure gives. Kernels take them at run time.
  DType dtype = DType::F32;
  ValuesKind values = ValuesKind::None;
  Structures structures;  ///< Of each input that declares one, and of each view.
  Tensors indices;        ///< The index operands: contiguous i32, checked and not negative.
  /// The real operands that a call reads and writes, in the shapes that the caller uses. These
  /// hold the same elements in the same order as the operands' storage.
  std::map<std::string, Shape, std::less<>> inputs, outputs;
};

struct WorkloadRequest {
  Program program;
  std::optional<SparseTensor> graph;  ///< For the first input that declares a structure.
  Structures structures;              ///< For others, by name.
  /// Index operands and fixed values are kept; of the rest, only the shapes are used. Offsets and
  /// relations go here too, under the names that docs/operators.md gives.
  Tensors operands;
  Dims dims;
  DType dtype = DType::F32;
  /// If not given: `Call` if `operands` has the values, `Fixed` if the graph has any other than 1.
  std::optional<ValuesKind> values;
  /// Makes up the structures, index operands and fixed values that are missing, as tuning needs.
  bool generate_missing = false;
};

/// Solves the dimensions, derives the views, and checks every operand and access.
Workload make_workload(const WorkloadRequest& request);

/// The value of an expression over dimensions.
int64_t evaluate(const Expr& expr, const Dims& dims);

}  // namespace sptune
