"""A report's figure, named before it is drawn."""

from collections.abc import Callable
from dataclasses import dataclass

from evoscope.charts.plots import Figure


@dataclass(frozen=True)
class Chart:
    title: str
    help: str
    draw: Callable[[], Figure]
