"""Working back from what a list operator must give to goals for its arguments."""
