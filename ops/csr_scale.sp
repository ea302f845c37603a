# Multiplies every stored value by a constant.
param alpha = 1.0

op csr_scale(A: [M, sparse N]) -> (B: [A]) {
  B[i, j in A[i]] = alpha * A[i, j]
}
