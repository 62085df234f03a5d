"""Formulas as sums of products of powers: finishing them, and searching among them for a law."""
