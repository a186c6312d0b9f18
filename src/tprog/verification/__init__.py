"""Checking that a program's forms agree with each other, and how often it is right."""
