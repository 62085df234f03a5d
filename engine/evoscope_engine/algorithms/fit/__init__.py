"""The parts of the search for a formula: its data, its variation and its finished models."""
