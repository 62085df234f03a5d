"""Regression problems: tables, generated samples and the benchmark catalogue."""
