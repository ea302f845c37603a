# The gradient of edge_softmax, from its result P.
op edge_softmax_backward(A: [M, sparse N], P: [A, H?], dP: [A, H?]) -> (dE: [A, H?]) {
  usual[i, h]         = sum(j in A[i]) P[i, j, h] * dP[i, j, h]
  dE[i, j in A[i], h] = P[i, j, h] * (dP[i, j, h] - usual[i, h])
}
