"""Pruning: taking a trained program's operations out one after another, to rank them and to get smaller programs."""
