// The other ways to compute Y = A X that sptune's kernels are timed against.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/data/sparse_tensor.h"

namespace sptune {

/// One product, whose operands every rival shares.
struct Product {
  SparseTensor matrix;           ///< With values of the operands' type, in the order stored.
  std::vector<int32_t> offsets;  ///< The matrix's own, as narrow as libraries take them.
  Tensor x, y;
  int threads = 1;

  int64_t width() const { return x.shape[1]; }
};

/// Rivals of one name are variants, of which the fastest counts.
struct Rival {
  std::string name;
  std::function<void()> run;
};

/// CSR in natural order, a row of Y held in registers for a width known at compile time, and
/// threads given equal entries: a variant for each sensible tile. None for other widths or for f64.
std::vector<Rival> loop_rivals(const Product& product);

/// The inspector-executor interface, hinted and optimised; SpMV where the width is 1.
Rival mkl_rival(Product& product);

}  // namespace sptune
