"""One stored run: what it is, what it records and what it has found."""
