"""HTTP: routes translate requests into calls of the other packages."""
