"""Fitting decision lists and tables to many examples, by counting, which bears wrong labels."""
