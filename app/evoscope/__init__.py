"""The Evoscope service: REST API, pages, storage, jobs, accounts, command line and client."""

__version__ = "1.0.0"
