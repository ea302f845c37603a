# The gradient of segment_reduce, which for max and min goes to the first winner.
param reduce = sum | mean | max | min
dim S = 20000, L = 32, F = 32

op segment_reduce_backward(offsets: [S, ragged L], dY: [S, F?],
                           X: [offsets, F?] if reduce == max or reduce == min)
    -> (dX: [offsets, F?]) {
  if reduce == sum {
    dX[i, j in offsets[i], f] = dY[i, f]
  }
  if reduce == mean {
    scale[i]                  = 1 / sum(j in offsets[i]) 1
    dX[i, j in offsets[i], f] = dY[i, f] * scale[i]
  }
  if reduce == max or reduce == min {
    best[i, f]   = reduce(j in offsets[i]) X[i, j, f]
    # Only NaN is not below or at infinity, and a segment that has one takes it.
    winner[i, f] = min(j in offsets[i] if X[i, j, f] == best[i, f] or not X[i, j, f] <= inf from inf)
                     real(j)
    dX[i, j in offsets[i], f] = if real(j) == winner[i, f] then dY[i, f] else 0
  }
}
