"""Learning a program by discrete search over the terms of one language. `driver.py` is the place to start."""
