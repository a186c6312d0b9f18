"""Interchange interventions, which test whether a network computes a program's variables."""
