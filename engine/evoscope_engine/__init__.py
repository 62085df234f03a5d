"""Genetic programming for symbolic regression, with exact population similarity."""
