# One sparse matrix times a batch of dense matrices.
dim B = 4, F = 32

op batch_spmm(A: [M, sparse N], X: [B, N, F]) -> (Y: [B, M, F]) {
  Y[b, i, f] = sum(j in A[i]) A[i, j] * X[b, j, f]
}
