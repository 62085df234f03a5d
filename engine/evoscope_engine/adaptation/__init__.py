"""The dynamic benchmark of Tuite, O'Neill and Brabazon (2013), built from ordinary searches."""
