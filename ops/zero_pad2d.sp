# Surrounds NCHW images with zeros, by one, two or four amounts.
param pad = 1
param pad_h = pad
param pad_w = pad
param pad_top = pad_h
param pad_bottom = pad_h
param pad_left = pad_w
param pad_right = pad_w
dim N = 1, C = 64, H = 56, W = 56

op zero_pad2d(X: [N, C, H, W])
    -> (Y: [N, C, H + pad_top + pad_bottom, W + pad_left + pad_right]) {
  Y[n, c, y, x] = if pad_top <= y < H + pad_top and pad_left <= x < W + pad_left
                  then X[n, c, y - pad_top, x - pad_left] else 0
}
