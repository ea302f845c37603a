# One step of the long long-term memory unit, with its classifier and loss.
dim B = 64, I = 32, S = 128, C = 10

op lltm(x: [B, I], h: [B, S], c: [B, S], W: [3 * S, S + I], bias: [3 * S],
        W_out: [C, S], bias_out: [C], target: [B, C])
    -> (loss: [], logits: [B, C], h_new: [B, S], c_new: [B, S]) {
  from_h[b, g] = sum(k) h[b, k] * W[g, k]
  gates[b, g]  = from_h[b, g] + bias[g] + sum(m) x[b, m] * W[g, S + m]
  c_new[b, s]  = c[b, s] + elu(gates[b, 2 * S + s]) * sigmoid(gates[b, s])
  h_new[b, s]  = tanh(c_new[b, s]) * sigmoid(gates[b, S + s])
  logits[b, l] = bias_out[l] + sum(s) h_new[b, s] * W_out[l, s]

  top[b]  = max(l) logits[b, l]
  hit[b]  = sum(l) logits[b, l] * target[b, l]
  each[b] = log(sum(l) exp(logits[b, l] - top[b])) + (top[b] - hit[b])
  loss[]  = mean(b) each[b]
}
