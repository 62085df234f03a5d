"""Runs that another engine reports, one generation at a time."""
