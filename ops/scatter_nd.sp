# A copy of data with updates applied at indices, whose first axis holds the index tuple.
param mode = update = last | add = sum | mul = prod | min | max
dim D = 20000, U = 200000, F = 32

op scatter_nd(data: [D, F], indices: [U] of tuple D, updates: [U, F]) -> (Y: [D, F]) {
  Y[i, f] = mode(u in indices'[i] from data[i, f]) updates[u, f]
}
