# Sparse matrix times dense matrix: each row reduces the rows of X that it points to.
param reduce = sum | mean | max | min
param alpha = 1.0
param beta = 0.0
dim F = 128

op spmm(A: [M, sparse N, H?], X: [N, H?, F?], Y0: [M, H?, F?] if beta != 0) -> (Y: [M, H?, F?]) {
  Y[i, h, f] = alpha * reduce(j in A[i]) A[i, j, h] * X[j, h, f]
               + (if beta != 0 then beta * Y0[i, h, f] else 0)
}
