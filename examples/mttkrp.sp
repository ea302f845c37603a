# A three-way tensor times the Khatri-Rao product of two factors: the core of a CP decomposition.
dim K = 64, F = 32

op mttkrp(T: [I, sparse J, sparse K], B: [J, F], C: [K, F]) -> (Y: [I, F]) {
  Y[i, f] = sum(j in T[i], k in T[i, j]) T[i, j, k] * C[k, f] * B[j, f]
}
