#include "cusparse_peer.h"

#include <cusparse.h>

#include "core/error.h"
#include "runtime/cuda/memory.h"

namespace sptune {
namespace {

constexpr float kOne = 1;
constexpr float kZero = 0;
constexpr auto kAsItIs = CUSPARSE_OPERATION_NON_TRANSPOSE;

void check(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS)
    throw Error("cuSPARSE: {}", cusparseGetErrorString(status));
}

/// Null if cuSPARSE cannot start.
cusparseHandle_t library() {
  static cusparseContext* const handle = [] {
    cusparseHandle_t made = nullptr;
    const cusparseStatus_t status = cusparseCreate(&made);
    if (status == CUSPARSE_STATUS_SUCCESS) return made;
    fmt::print(stderr, "cuSPARSE cannot start: {}\n", cusparseGetErrorString(status));
    return cusparseHandle_t{};
  }();
  return handle;
}

/// What one algorithm keeps. Preprocessing ties a matrix to one buffer, so each has its own.
struct Kept {
  Kept(const SparseTensor& a, Tensor given_values, const Tensor& first, const Tensor& second)
      : values(std::move(given_values)) {
    const Level& level = a.levels[1];
    const auto upload = [&](const auto& numbers) {
      return cuda::upload(
          adopt_tensor(DType::I32, std::vector<int32_t>(numbers.begin(), numbers.end())),
          first.device);
    };
    offsets = upload(level.offsets);
    columns = upload(level.coordinates);
    check(cusparseCreateCsr(&matrix, a.rows(), a.columns(), a.entries(), offsets.data, columns.data,
                            values.data, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                            CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
    for (const auto& [descriptor, tensor] :
         {std::pair(&dense[0], &first), std::pair(&dense[1], &second)}) {
      const int64_t width = tensor->size() / tensor->shape[0];
      check(cusparseCreateDnMat(descriptor, tensor->shape[0], width, width, tensor->data,
                                CUDA_R_32F, CUSPARSE_ORDER_ROW));
    }
  }
  Kept(const Kept&) = delete;
  ~Kept() {
    cusparseDestroySpMat(matrix);
    for (cusparseDnMatDescr_t descriptor : dense) cusparseDestroyDnMat(descriptor);
  }

  Tensor values, offsets, columns, buffer;
  cusparseSpMatDescr_t matrix = nullptr;
  std::array<cusparseDnMatDescr_t, 2> dense{};
};

/// `call` gives its first argument the product's arguments, then its second.
template <typename Call>
void add_rival(std::vector<GpuRival>& rivals, const std::string& name,
               const std::shared_ptr<Kept>& kept, Call call, auto size, auto preprocess,
               auto run) try {
  size_t bytes = 0;
  check(call(size, &bytes));
  kept->buffer =
      cuda::allocate(DType::I64, {static_cast<int64_t>(bytes / 8 + 1)}, kept->values.device);
  if (const cusparseStatus_t status = call(preprocess, kept->buffer.data);
      status != CUSPARSE_STATUS_NOT_SUPPORTED)
    check(status);
  check(call(run, kept->buffer.data));
  rivals.push_back({name, [=] { check(call(run, kept->buffer.data)); }});
} catch (const Error& failure) {
  fmt::print(stderr, "{} is left out: {}\n", name, failure.what());
}

}  // namespace

std::vector<GpuRival> cusparse_spmm(const SparseTensor& a, const Tensor& x, const Tensor& y) {
  std::vector<GpuRival> rivals;
  if (!library()) return rivals;
  const Tensor values = cuda::upload(a.values.value(), x.device);
  for (const auto& algorithm : {std::pair("ALG_DEFAULT", CUSPARSE_SPMM_ALG_DEFAULT),
                                std::pair("CSR_ALG1", CUSPARSE_SPMM_CSR_ALG1),
                                std::pair("CSR_ALG2", CUSPARSE_SPMM_CSR_ALG2),
                                std::pair("CSR_ALG3", CUSPARSE_SPMM_CSR_ALG3)}) {
    const auto kept = std::make_shared<Kept>(a, values, x, y);
    const auto call = [=](auto function, auto last) {
      return function(library(), kAsItIs, kAsItIs, &kOne, kept->matrix, kept->dense[0], &kZero,
                      kept->dense[1], CUDA_R_32F, algorithm.second, last);
    };
    add_rival(rivals, algorithm.first, kept, call, cusparseSpMM_bufferSize, cusparseSpMM_preprocess,
              cusparseSpMM);
  }
  return rivals;
}

std::vector<GpuRival> cusparse_sddmm(const SparseTensor& a, const Tensor& u, const Tensor& v,
                                     const Tensor& e) {
  std::vector<GpuRival> rivals;
  if (!library()) return rivals;
  const auto kept = std::make_shared<Kept>(a, e, u, v);
  const auto call = [=](auto function, auto last) {
    return function(library(), kAsItIs, CUSPARSE_OPERATION_TRANSPOSE, &kOne, kept->dense[0],
                    kept->dense[1], &kZero, kept->matrix, CUDA_R_32F, CUSPARSE_SDDMM_ALG_DEFAULT,
                    last);
  };
  add_rival(rivals, "ALG_DEFAULT", kept, call, cusparseSDDMM_bufferSize, cusparseSDDMM_preprocess,
            cusparseSDDMM);
  return rivals;
}

}  // namespace sptune
