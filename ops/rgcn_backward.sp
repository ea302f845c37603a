# The gradient of rgcn's matrices; that of its features is rgcn on the transposed graph.
dim R = 8, F = 32, O = 32

op rgcn_backward(A: [R, sparse M, sparse N], X: [N, F], dY: [M, O]) -> (dW: [R, F, O]) {
  S[r, i in A[r], f] = sum(j in A[r, i]) A[r, i, j] * X[j, f]
  dW[r, f, o]        = sum(i in A[r]) S[r, i, f] * dY[i, o]
}
