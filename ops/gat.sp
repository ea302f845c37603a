# Graph attention, scored by a number for the source plus one for the target.
param negative_slope = 0.2
param dropout = false  # Whether the weights are multiplied by `mask`.
dim D = 64

op gat(A: [M, sparse N], X: [N, H?, D], source_score: [N, H?], target_score: [M, H?],
       mask: [A, H?] if dropout) -> (Y: [M, H?, D]) {
  s[i, j in A[i], h] = leaky_relu(source_score[j, h] + target_score[i, h], negative_slope)
  top[i, h]          = max(j in A[i]) s[i, j, h]
  w[i, j in A[i], h] = exp(s[i, j, h] - top[i, h])
  # The weights add up to 1 or more, except in an empty row.
  scale[i, h]        = 1 / maximum(sum(j in A[i]) w[i, j, h], 1e-30)
  Y[i, h, d]         = scale[i, h] * sum(j in A[i])
                         w[i, j, h] * (if dropout then mask[i, j, h] else 1) * X[j, h, d]
}
