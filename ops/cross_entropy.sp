# The batch mean of logsumexp(X) - sum(X * target).
dim B = 256, C = 1000

op cross_entropy(X: [B, C], target: [B, C]) -> (loss: []) {
  top[b]  = max(c) X[b, c]
  hit[b]  = sum(c) X[b, c] * target[b, c]
  each[b] = log(sum(c) exp(X[b, c] - top[b])) + (top[b] - hit[b])
  loss[]  = mean(b) each[b]
}
