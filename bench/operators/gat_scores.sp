# The first stage of gat on its own, to time the stages apart.
op gat_scores(A: [M, sparse N], source_score: [N, H], target_score: [M, H]) -> (E: [A, H]) {
  E[i, j in A[i], h] = leaky_relu(source_score[j, h] + target_score[i, h], 0.2)
}
