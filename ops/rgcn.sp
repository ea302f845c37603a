# Relational graph convolution: each edge applies the weight matrix of its type.
param grouped = true  # Sum a row's neighbours of each type first, then apply that type's matrix.
param project = false  # Instead, apply every matrix to every source first: for few sources.
dim R = 8, F = 32, O = 32

op rgcn(A: [M, sparse N], type: [A] of R, X: [N, F], W: [R, F, O]) -> (Y: [M, O]) {
  if project {
    P[j, r, o] = sum(f) X[j, f] * W[r, f, o]
    Y[i, o]    = sum(j in A[i]) A[i, j] * P[j, type[i, j], o]
  } else if grouped {
    let G = A by type
    S[i, r in G[i], f] = sum(j in G[i, r]) A[i, j] * X[j, f]
    Y[i, o]            = sum(r in G[i], f) S[i, r, f] * W[r, f, o]
  } else {
    Y[i, o] = sum(j in A[i], f) A[i, j] * X[j, f] * W[type[i, j], f, o]
  }
}
