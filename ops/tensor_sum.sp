# Sums each slice of a three-way sparse tensor.
dim K = 64

op tensor_sum(T: [I, sparse J, sparse K]) -> (Y: [I]) {
  Y[i] = sum(j in T[i], k in T[i, j]) T[i, j, k]
}
