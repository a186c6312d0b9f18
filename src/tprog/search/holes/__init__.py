"""Filling one goal with a formula, a table or a decision list over candidate variables."""
