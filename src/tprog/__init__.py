"""Learn programs people can read from examples of sequences."""
