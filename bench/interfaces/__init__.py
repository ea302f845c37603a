"""What each interface adds to a kernel, and how the time around kernels grows with the graph."""
