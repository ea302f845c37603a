# Softmax over the entries of each row, for each head.
op edge_softmax(A: [M, sparse N], E: [A, H?]) -> (P: [A, H?]) {
  top[i, h]          = max(j in A[i]) E[i, j, h]
  w[i, j in A[i], h] = exp(E[i, j, h] - top[i, h])
  scale[i, h]        = 1 / sum(j in A[i]) w[i, j, h]
  P[i, j in A[i], h] = w[i, j, h] * scale[i, h]
}
