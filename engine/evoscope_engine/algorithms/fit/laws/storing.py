"""Fitted forms as lines of JSON, which a checkpoint can hold as one array of bytes."""

import json
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.algorithms.fit.laws.finishing import Fitted
from evoscope_engine.algorithms.fit.laws.forms import Base, Call, Form, Table, Term
from evoscope_engine.algorithms.fit.laws.prices import Price


def line_of(fitted: Fitted, *more: Any) -> bytes:
    return json.dumps([*fitted, *more], separators=(",", ":")).encode()


@lru_cache(maxsize=1024)
def read_line(line: bytes) -> tuple[Any, ...]:
    """Return the fitted form and whatever was stored with it."""
    form, error, price, nats, *more = json.loads(line)
    return Fitted(_form(form), error, Price(*price), nats), *more


def joined(lines: Iterable[bytes]) -> NDArray[np.uint8]:
    return np.frombuffer(b"\n".join(lines), np.uint8)


def lines_of(stored: NDArray[np.uint8]) -> list[bytes]:
    return stored.tobytes().splitlines()


def _form(stored: list[Any]) -> Form:
    return tuple(
        Term(scale, tuple((_base(base), exponent) for base, exponent in factors)) for scale, factors in stored
    )


def _base(stored: Any) -> Base:
    if isinstance(stored, int):
        return stored
    head, rest = stored
    return Call(head, tuple(map(_form, rest))) if isinstance(head, str) else Table(head, tuple(rest))
