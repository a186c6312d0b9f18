"""Solving one goal with a formula, a table or a decision list over the candidate variables."""
