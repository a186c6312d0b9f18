"""The training loop that every model shares, with its checkpoints and devices."""
