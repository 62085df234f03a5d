"""Formulas as JSON trees: reading, evaluating, checking, showing and exporting them."""
