# Scaled dot-product attention over the entries of each row.
param dropout = false  # Whether the weights are multiplied by `mask`.
dim D = 64

op attention(A: [M, sparse N], Q: [M, H?, D], K: [N, H?, D], V: [N, H?, D],
             mask: [A, H?] if dropout) -> (Y: [M, H?, D]) {
  s[i, j in A[i], h] = sum(d) Q[i, h, d] * K[j, h, d]
  top[i, h]          = max(j in A[i]) s[i, j, h]
  w[i, j in A[i], h] = exp((s[i, j, h] - top[i, h]) * (1 / sqrt(D)))
  # The weights add up to 1 or more, except in an empty row.
  scale[i, h]        = 1 / maximum(sum(j in A[i]) w[i, j, h], 1e-30)
  Y[i, h, d]         = scale[i, h] * sum(j in A[i])
                         w[i, j, h] * (if dropout then mask[i, j, h] else 1) * V[j, h, d]
}
