"""From examples to a run's folder. `pipeline` is the list of steps."""
