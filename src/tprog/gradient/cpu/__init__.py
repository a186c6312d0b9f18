"""The training pass of `model.py`, compiled for CPUs, where PyTorch spends its time between such small operations.

`model.py` and `layers.py` define the model. This computes the same scores and gradients, and tests hold it to them.
"""

from tprog.gradient.cpu.passes import fused_scores

__all__ = ["fused_scores"]
