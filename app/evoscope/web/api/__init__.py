"""The REST API. Every module here has a `router`, served under /api/v1."""
