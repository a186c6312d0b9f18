"""Working back from the wanted outputs to simpler goals for a program's parts."""
