"""What every other package may use: errors, settings, wording, logs and child processes."""
