"""The Evoscope service: REST API, pages, storage, jobs, accounts, command line and client."""

__version__ = "1.1.0"
