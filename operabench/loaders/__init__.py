"""PyTorch datasets of a workspace's splits, for training loops of your own."""
