# Sums features from nodes to hyperedges and back, through the incidence matrix H.
dim F = 128

op hyper_gnn(H: [M, sparse K], X: [M, F]) -> (Y: [M, F]) {
  edge[k, f] = sum(j in H'[k]) X[j, f]
  Y[i, f]    = sum(k in H[i]) edge[k, f]
}
