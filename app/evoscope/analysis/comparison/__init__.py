"""Comparing runs: curves over seeds, outcomes at a budget, and their figures."""
