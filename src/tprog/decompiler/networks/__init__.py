"""Trained networks of every supported kind behind one interface, and the inputs to ask them."""
