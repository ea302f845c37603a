# GATv2's attention scores: the nonlinearity comes before the dot product, so it acts on each edge.
param negative_slope = 0.2
dim D = 64

op gatv2(A: [M, sparse N], source: [N, H?, D], target: [M, H?, D], a: [H?, D]) -> (E: [A, H?]) {
  E[i, j in A[i], h] =
      sum(d) a[h, d] * leaky_relu(source[j, h, d] + target[i, h, d], negative_slope)
}
