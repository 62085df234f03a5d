"""The processes that serve the queue, and the tasks that they run."""
