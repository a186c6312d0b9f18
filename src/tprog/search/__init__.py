"""Learning a program by search: from nothing, or by refining a trained one."""
