#include <mkl_service.h>
#include <mkl_spblas.h>

#include <memory>

#include "core/error.h"
#include "rivals.h"

namespace sptune {
namespace {

constexpr int kExpectedCalls = 100'000;
constexpr sparse_operation_t kPlain = SPARSE_OPERATION_NON_TRANSPOSE;
constexpr matrix_descr kGeneral = {.type = SPARSE_MATRIX_TYPE_GENERAL};

void check(sparse_status_t status) {
  if (status != SPARSE_STATUS_SUCCESS) throw Error("MKL failed with status {}", int{status});
}

template <typename T, auto kCreate, auto kTimesVector, auto kTimesMatrix>
Rival make_rival(Product& product) {
  const SparseTensor& a = product.matrix;
  sparse_matrix_t created = nullptr;
  check(kCreate(&created, SPARSE_INDEX_BASE_ZERO, a.rows(), a.columns(), product.offsets.data(),
                product.offsets.data() + 1, const_cast<int32_t*>(a.levels[1].coordinates.data()),
                static_cast<T*>(a.values.value().data)));
  const std::shared_ptr<sparse_matrix> matrix(created, mkl_sparse_destroy);
  const int width = static_cast<int>(product.width());
  check(width == 1 ? mkl_sparse_set_mv_hint(created, kPlain, kGeneral, kExpectedCalls)
                   : mkl_sparse_set_mm_hint(created, kPlain, kGeneral, SPARSE_LAYOUT_ROW_MAJOR,
                                            width, kExpectedCalls));
  check(mkl_sparse_optimize(created));

  const auto* x = static_cast<const T*>(product.x.data);
  auto* y = static_cast<T*>(product.y.data);
  return {"MKL", [=] {
            check(width == 1 ? kTimesVector(kPlain, 1, matrix.get(), kGeneral, x, 0, y)
                             : kTimesMatrix(kPlain, 1, matrix.get(), kGeneral,
                                            SPARSE_LAYOUT_ROW_MAJOR, x, width, width, 0, y, width));
          }};
}

}  // namespace

Rival mkl_rival(Product& product) {
  mkl_set_dynamic(0);
  mkl_set_num_threads(product.threads);
  return product.x.dtype == DType::F64
             ? make_rival<double, mkl_sparse_d_create_csr, mkl_sparse_d_mv, mkl_sparse_d_mm>(
                   product)
             : make_rival<float, mkl_sparse_s_create_csr, mkl_sparse_s_mv, mkl_sparse_s_mm>(
                   product);
}

}  // namespace sptune
