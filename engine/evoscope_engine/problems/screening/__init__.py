"""Telling measurements from what else a table holds. The reader and the estimator share these rules."""
