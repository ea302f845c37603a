# NCHW convolution, with bias, stride, padding, dilation and groups.
param bias = false
param stride = 1
param stride_h = stride
param stride_w = stride
param pad = 0
param pad_h = pad
param pad_w = pad
param dilation = 1
param dilation_h = dilation
param dilation_w = dilation
param groups = 1
dim N = 1, C = 64, H = 56, W = 56, O = 64, R = 3, S = 3

op conv2d(X: [N, C, H, W], weight: [O, C / groups, R, S], B: [O] if bias)
    -> (Y: [N, O, (H + 2 * pad_h - dilation_h * (R - 1) - 1) / stride_h + 1,
                  (W + 2 * pad_w - dilation_w * (S - 1) - 1) / stride_w + 1]) {
  require stride_h > 0 and stride_w > 0 and dilation_h > 0 and dilation_w > 0
  require pad_h >= 0 and pad_w >= 0 and groups > 0
  require C % groups == 0 and O % groups == 0

  padded[n, k, u < H + 2 * pad_h, v < W + 2 * pad_w] =
      if (pad_h == 0 or pad_h <= u < H + pad_h) and (pad_w == 0 or pad_w <= v < W + pad_w)
      then X[n, k, u - pad_h, v - pad_w] else 0

  Y[n, o, y, x] = sum(c < C / groups, r, s)
                    weight[o, c, r, s]
                    * padded[n, c + (if groups > 1 then o / (O / groups) * (C / groups) else 0),
                             y * stride_h + r * dilation_h, x * stride_w + s * dilation_w]
                  + (if bias then B[o] else 0)
}
