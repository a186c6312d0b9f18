"""The paper's learner: a constrained transformer, trained by gradient descent and read off as a `Program`."""
