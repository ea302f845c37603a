# The gradients of spmm's max or min; those of its sum and mean are spmm and sddmm.
param reduce = max | min
# The winner of lowest `rank` in its row takes all, or winners share alike. Then a result of 0 counts
# as one more winner, as it does in PyTorch's scatter_reduce.
param ties = first | shared
param weights = false  # Whether the values of A get a gradient too.
dim F = 128, R = 1024

op spmm_backward(A: [M, sparse N, H?], rank: [A] of R if ties == first, X: [N, H?, F?],
                 dY: [M, H?, F?]) -> (dX: [N, H?, F?], dA: [A, H?] if weights) {
  best[i, h, f] = reduce(j in A[i]) A[i, j, h] * X[j, h, f]
  if ties == first {
    # Only NaN is not below or at infinity, and a row that has one takes it.
    winner[i, h, f] = min(j in A[i] if A[i, j, h] * X[j, h, f] == best[i, h, f]
                                       or not A[i, j, h] * X[j, h, f] <= inf from inf)
                        real(rank[i, j])
  } else {
    share[i, h, f] = dY[i, h, f] / ((if best[i, h, f] == 0 then 1 else 0)
                                    + sum(j in A[i] if A[i, j, h] * X[j, h, f] == best[i, h, f]) 1)
  }
  dX[j, h, f] = sum(i in A'[j] if (if ties == first then real(rank[i, j]) == winner[i, h, f]
                                   else A[i, j, h] * X[j, h, f] == best[i, h, f]))
                  A[i, j, h] * (if ties == first then dY[i, h, f] else share[i, h, f])
  if weights {
    dA[i, j in A[i], h] = sum(f if (if ties == first then real(rank[i, j]) == winner[i, h, f]
                                    else A[i, j, h] * X[j, h, f] == best[i, h, f]))
                            X[j, h, f] * (if ties == first then dY[i, h, f] else share[i, h, f])
  }
}
