"""What can be learned from stored runs, each topic with its figures."""
