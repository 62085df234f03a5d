"""Who people are, and what they may see, change and use."""
