"""Training on natural language, where a program's inputs are learned classes of words."""
