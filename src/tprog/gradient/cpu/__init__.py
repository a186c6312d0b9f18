"""Training the paper's model in Numba, for CPUs, where PyTorch's overhead would dominate a step.

`model.py` defines the model. This computes the same loss and gradients, which tests check.
Numba's cache sees only edits to the file of a kernel itself, so touch `passes.py` after editing one that it imports.
"""
