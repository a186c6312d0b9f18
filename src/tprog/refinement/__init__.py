"""Refinement: local search around a trained program, for a smaller and more accurate one.

It edits dense tables under a linear readout, as gradient training leaves them, so it has its own form of a program.
"""
