"""Upper bounds on the error: the row that all families share, and a module for each family."""
