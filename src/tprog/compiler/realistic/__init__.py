"""Realistic weights: an ordinary dense transformer that is trained to follow a program's circuit."""
