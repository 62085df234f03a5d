"""Evaluating forests on rows, and fitting their constants."""
