"""All compiled code. It imports nothing from outside this folder, whose hash therefore keys the cache."""
