"""A run's formulas: choosing one, checking it, and predicting with it. No HTTP."""
