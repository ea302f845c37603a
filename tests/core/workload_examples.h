// Small programs and operands for the tests of workloads.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/error.h"
#include "core/workload/reference.h"
#include "core/workload/workload.h"

namespace sptune::examples {

inline Program program(std::string_view text, const Settings& settings = {}) {
  return parse_program(text, "f.sp", settings);
}

inline Tensor reals(Shape shape, const std::vector<double>& elements) {
  return make_tensor(DType::F64, std::move(shape), elements);
}
inline Tensor integers(Shape shape, const std::vector<double>& elements) {
  return make_tensor(DType::I64, std::move(shape), elements);
}
inline Tensor shaped(Shape shape) { return {.shape = std::move(shape)}; }

inline SparseTensor entries(const Shape& shape,
                            const std::vector<std::vector<int32_t>>& coordinates,
                            std::optional<Tensor> values = {}) {
  const std::vector<Array<int32_t>> arrays(coordinates.begin(), coordinates.end());
  return from_coordinates(shape, arrays, std::move(values));
}

/// In the caller's order: (2, 3), (0, 1), (2, 0), (0, 1) again, (2, 1). Row 1 is empty.
inline SparseTensor graph(std::optional<Tensor> values = {}) {
  return entries({3, 4}, {{2, 0, 2, 0, 2}, {3, 1, 0, 1, 1}}, std::move(values));
}
inline SparseTensor weighted_graph() { return graph(reals({5}, {1, 2, 3, 4, 5})); }

inline std::vector<double> elements_of(const Tensor& tensor) {
  const Tensor wide = contiguous(tensor, DType::F64);
  return {wide.elements<double>().begin(), wide.elements<double>().end()};
}

/// The output Y, by the interpreter.
inline std::vector<double> run(const WorkloadRequest& request) {
  return elements_of(interpret(make_workload(request), request.operands).at("Y"));
}

inline std::string error_of(const WorkloadRequest& request) {
  try {
    make_workload(request);
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

inline Program spmm(const std::string& reduce = "sum") {
  return program(R"(
    param reduce = sum | mean | max | min | prod | last
    dim F = 8
    op spmm(A: [M, sparse N, H?], X: [N, H?, F?]) -> (Y: [M, H?, F?]) {
      Y[i, h, f] = reduce(j in A[i]) A[i, j, h] * X[j, h, f]
    })",
                 {{"reduce", reduce}});
}

inline Program typed() {
  return program(R"(op f(A: [M, sparse N], type: [A] of R, W: [R]) -> (Y: [M]) {
    let G = A by type
    Y[i] = sum(r in G[i], j in G[i, r]) A[i, j] * W[r]
  })");
}

inline Program hetero() {
  return program(R"(dim R = 2 op f(A: [R, sparse M, sparse N], W: [R]) -> (Y: [M]) {
    Y[i] = sum(r in A'[i], j in A[r, i]) A[r, i, j] * W[r]
  })");
}

inline Program segments() {
  return program(R"(op f(offsets: [S, ragged L], X: [offsets]) -> (Y: [S]) {
    Y[i] = mean(j in offsets[i]) X[i, j]
  })");
}

inline Program scatter() {
  return program(R"(op f(data: [D, F], indices: [U] of tuple D, updates: [U, F]) -> (Y: [D, F]) {
    Y[i, f] = last(u in indices'[i] from data[i, f]) updates[u, f]
  })");
}

inline Program blocks() {
  return program(R"(dim R = 2, C = 2 op f(A: [M, sparse N, R, C]) -> (Y: [M]) {
    Y[i] = sum(j in A[i], r, c) A[i, j, r, c]
  })");
}

}  // namespace sptune::examples
