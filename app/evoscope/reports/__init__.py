"""Self-contained HTML documents in the dashboard's look."""
