"""Examples, where they come from, and how predictions are scored against them."""
