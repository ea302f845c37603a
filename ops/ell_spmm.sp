# The product of bsr_spmm, with as many blocks in every row; blocks of 1 x 1 are plain ELL.
dim F = 32

op ell_spmm(A: [M, fixed N, R?, C?], X: [N, C?, F]) -> (Y: [M, R?, F]) {
  Y[i, r, f] = sum(j in A[i], c) A[i, j, r, c] * X[j, c, f]
}
