"""Running an algorithm on a problem."""
