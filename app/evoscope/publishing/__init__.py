"""What a paper needs of an experiment: its numbers, table, methods and the file that reruns it."""
