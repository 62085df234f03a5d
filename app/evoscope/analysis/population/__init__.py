"""Looking inside runs: their snapshots and their explanations."""
