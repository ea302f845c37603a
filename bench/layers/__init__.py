"""Whole layers, mini-batches and start-up, as a user of PyG meets them."""
