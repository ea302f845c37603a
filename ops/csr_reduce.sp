# Reduces the values of each row to one number.
param reduce = sum | mean | max | min

op csr_reduce(A: [M, sparse N]) -> (Y: [M]) {
  Y[i] = reduce(j in A[i]) A[i, j]
}
