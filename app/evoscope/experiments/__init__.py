"""Experiments and their runs: designing, launching, following and deleting them."""
