"""Fitting scans: by state merging, annealing, enumerating folds, and least squares."""
