"""From a `Program` to the weights of a plain transformer that computes it exactly."""
