# For each entry, the dot product of its row of U and its column's row of V.
dim F = 128

op sddmm(A: [M, sparse N], U: [M, H?, F], V: [N, H?, F]) -> (E: [A, H?]) {
  E[i, j in A[i], h] = sum(f) U[i, h, f] * V[j, h, f]
}
