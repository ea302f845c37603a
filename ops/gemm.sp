# Dense matrix product, with either operand optionally transposed.
param transpose_a = false
param transpose_b = false
dim M = 512, N = 512, K = 512

op gemm(A: if transpose_a then [K, M] else [M, K],
        B: if transpose_b then [N, K] else [K, N]) -> (C: [M, N]) {
  C[i, j] = sum(k) (if transpose_a then A[k, i] else A[i, k])
                   * (if transpose_b then B[j, k] else B[k, j])
}
