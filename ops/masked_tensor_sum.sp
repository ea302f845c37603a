# Sums each slice of a three-way sparse tensor at the coordinates that a mask stores.
dim K = 64

op masked_tensor_sum(T: [I, sparse J, sparse K], mask: [I, sparse J, sparse K]) -> (Y: [I]) {
  Y[i] = sum(j in mask[i], k in mask[i, j]) T[i, j, k]
}
