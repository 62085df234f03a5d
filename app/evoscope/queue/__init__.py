"""The queue: tickets, leases and the states of a job."""
