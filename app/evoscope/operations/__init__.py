"""Running an installation: its state at a glance, and backups."""
