"""The database: the only thing that Evoscope's processes share."""
