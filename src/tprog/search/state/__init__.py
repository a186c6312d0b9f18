"""The search for programs that carry state: finite machines, linear recurrences, and registers modulo a number."""
