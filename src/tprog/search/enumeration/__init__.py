"""Bottom-up enumeration: making candidate variables in order of cost, and keeping those that look useful."""
