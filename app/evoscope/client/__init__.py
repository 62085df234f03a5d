"""A Python client of the REST API. It never imports the server, and the engine only to track a run."""

from evoscope.client.calls import Client
from evoscope.client.connection import EvoscopeError, Unreachable

__all__ = ["Client", "EvoscopeError", "Unreachable"]
