"""Statistics over seeds. SciPy is imported only where it is needed."""
