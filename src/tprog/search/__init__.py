"""Learning a program by discrete search: from nothing (`search`), or from a trained program (`local`)."""
