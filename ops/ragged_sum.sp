# Sums a four-level ragged tensor over its last level, or its last two.
param levels = 1
dim I = 8192, J = 16, K = 8, L = 16

op ragged_sum(T: [I, ragged J, ragged K, ragged L]) -> (Y: [T[:4 - levels]]) {
  require levels == 1 or levels == 2
  if levels == 1 {
    Y[i, j in T[i], k in T[i, j]] = sum(l in T[i, j, k]) T[i, j, k, l]
  } else {
    Y[i, j in T[i]] = sum(k in T[i, j], l in T[i, j, k]) T[i, j, k, l]
  }
}
