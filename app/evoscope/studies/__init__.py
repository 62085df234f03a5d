"""The two papers' studies: launching them, judging their claims, and reporting."""
