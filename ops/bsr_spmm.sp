# Block-sparse matrix times dense matrix: each entry of A is a block of R x C values.
dim R = 4, C = 4, F = 32

op bsr_spmm(A: [M, sparse N, R, C], X: [N, C, F]) -> (Y: [M, R, F]) {
  Y[i, r, f] = sum(j in A[i], c) A[i, j, r, c] * X[j, c, f]
}
