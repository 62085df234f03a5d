"""The dynamic benchmark of Tuite, O'Neill and Brabazon (2013)."""
