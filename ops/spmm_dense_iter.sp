# The product of spmm, with every column tried and each entry found by search.
dim F = 32

op spmm_dense_iter(A: [M, sparse N], X: [N, F]) -> (Y: [M, F]) {
  Y[i, f] = sum(j < N if j in A[i]) A[i, j] * X[j, f]
}
