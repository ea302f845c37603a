# Reduces consecutive segments of scalars or of feature rows.
param reduce = sum | mean | max | min
dim S = 20000, L = 32, F = 32

op segment_reduce(offsets: [S, ragged L], X: [offsets, F?]) -> (Y: [S, F?]) {
  Y[i, f] = reduce(j in offsets[i]) X[i, j, f]
}
