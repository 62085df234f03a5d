"""Looking inside a population, and explaining a run from its series."""
