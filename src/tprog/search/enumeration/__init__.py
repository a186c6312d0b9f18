"""Making candidate variables in order of cost, and keeping those that look useful."""
