"""Looking inside runs: their snapshots, their explanations and their forks."""
