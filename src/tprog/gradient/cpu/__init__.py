"""The forward and backward pass of `model.py` in Numba, for CPUs, where PyTorch's overhead would dominate a step.

`model.py` and `layers.py` define the model. This computes the same scores and gradients, which tests check.
"""
