# Writes a matrix's values into blocks of R x C; what the matrix does not store is 0.
dim R = 4, C = 4

op csr2bsr(A: [M, sparse N], blocks: A / [R, C]) -> (B: [blocks, R, C]) {
  B[i, j in blocks[i], r, c] =
      if i * R + r < M and j * C + c < N then A[i * R + r, j * C + c] else 0
}
