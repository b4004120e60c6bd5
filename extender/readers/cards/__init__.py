"""A node's GPUs, as far as its labels and annotations describe them. One file a format."""
