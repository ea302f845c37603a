# The weights of gat and the gradients of its scores, which spmm turns into the sources' gradients.
param negative_slope = 0.2
param dropout = false
dim D = 64

op gat_backward(A: [M, sparse N], X: [N, H?, D], source_score: [N, H?], target_score: [M, H?],
                dY: [M, H?, D], mask: [A, H?] if dropout)
    -> (P: [A, H?], dS: [A, H?], d_target: [M, H?]) {
  s[i, j in A[i], h]  = leaky_relu(source_score[j, h] + target_score[i, h], negative_slope)
  top[i, h]           = max(j in A[i]) s[i, j, h]
  w[i, j in A[i], h]  = exp(s[i, j, h] - top[i, h])
  scale[i, h]         = 1 / sum(j in A[i]) w[i, j, h]
  P[i, j in A[i], h]  = w[i, j, h] * scale[i, h]

  dP[i, j in A[i], h] = (if dropout then mask[i, j, h] else 1) * sum(d) dY[i, h, d] * X[j, h, d]
  usual[i, h]         = sum(j in A[i]) P[i, j, h] * dP[i, j, h]
  dS[i, j in A[i], h] = (if source_score[j, h] + target_score[i, h] > 0 then 1 else negative_slope)
                        * P[i, j, h] * (dP[i, j, h] - usual[i, h])
  d_target[i, h]      = sum(j in A[i]) dS[i, j, h]
}
