"""A Python client of the REST API. It imports neither the engine nor the server."""

from evoscope.client.calls import Client
from evoscope.client.connection import EvoscopeError, Unreachable

__all__ = ["Client", "EvoscopeError", "Unreachable"]
