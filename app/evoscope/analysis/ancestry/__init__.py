"""Where a run's formula came from: tracing it, and the figures of the Ancestry tab."""
