"""Reading a program out of a trained network, and testing whether the network uses its variables."""
