# The convolution of rgcn over a relation, row, column tensor.
param grouped = true  # Sum a row's neighbours in each relation first, then apply its matrix.
param project = false  # Instead, apply every matrix to every source first: for few sources.
dim R = 8, F = 32, O = 32

op rgcn_hetero(A: [R, sparse M, sparse N], X: [N, F], W: [R, F, O]) -> (Y: [M, O]) {
  if project {
    P[r, j, o] = sum(f) X[j, f] * W[r, f, o]
    Y[i, o]    = sum(r in A'[i], j in A[r, i]) A[r, i, j] * P[r, j, o]
  } else if grouped {
    S[i, r in A'[i], f] = sum(j in A[r, i]) A[r, i, j] * X[j, f]
    Y[i, o]             = sum(r in A'[i], f) S[i, r, f] * W[r, f, o]
  } else {
    Y[i, o] = sum(r in A'[i], j in A[r, i], f) A[r, i, j] * X[j, f] * W[r, f, o]
  }
}
