"""The queue, and the worker processes that serve it."""
