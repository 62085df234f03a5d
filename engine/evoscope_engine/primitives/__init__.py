"""The functions that trees are made of."""
