# The convolution of rgcn over a relation, row, column tensor.
param grouped = true  # Sum a row's neighbours in each relation first, then apply its matrix.
dim R = 8, F = 32, O = 32

op rgcn_hetero(A: [R, sparse M, sparse N], X: [N, F], W: [R, F, O]) -> (Y: [M, O]) {
  if grouped {
    S[i, r in A'[i], f] = sum(j in A[r, i]) A[r, i, j] * X[j, f]
    Y[i, o]             = sum(r in A'[i], f) S[i, r, f] * W[r, f, o]
  } else {
    Y[i, o] = sum(r in A'[i], j in A[r, i], f) A[r, i, j] * X[j, f] * W[r, f, o]
  }
}
