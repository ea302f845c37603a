# The weights of attention and the gradients of its dot products, which spmm turns into dQ, dK, dV.
param dropout = false
dim D = 64

op attention_backward(A: [M, sparse N], Q: [M, H?, D], K: [N, H?, D], V: [N, H?, D],
                      dY: [M, H?, D], mask: [A, H?] if dropout) -> (P: [A, H?], dS: [A, H?]) {
  s[i, j in A[i], h]  = 1 / sqrt(D) * sum(d) Q[i, h, d] * K[j, h, d]
  top[i, h]           = max(j in A[i]) s[i, j, h]
  w[i, j in A[i], h]  = exp(s[i, j, h] - top[i, h])
  scale[i, h]         = 1 / sum(j in A[i]) w[i, j, h]
  P[i, j in A[i], h]  = w[i, j, h] * scale[i, h]

  dP[i, j in A[i], h] = (if dropout then mask[i, j, h] else 1) * sum(d) dY[i, h, d] * V[j, h, d]
  usual[i, h]         = sum(j in A[i]) P[i, j, h] * dP[i, j, h]
  dS[i, j in A[i], h] = 1 / sqrt(D) * P[i, j, h] * (dP[i, j, h] - usual[i, h])
}
