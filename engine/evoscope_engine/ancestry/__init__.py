"""Who descends from whom, and which operator made each gain."""
