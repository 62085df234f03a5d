"""The Tower data of Vladislavleva, Smits and den Hertog. It has no published licence, so it is fetched."""

import hashlib
import os
from pathlib import Path

import numpy as np

from evoscope_engine.primitives.functions import Values
from evoscope_engine.problems.downloads import obtain
from evoscope_engine.problems.problem import Problem

URL = (
    "https://raw.githubusercontent.com/heal-research/operon/"
    "2ef6ee87a2d9870a8d8456f017d50b5f8bd1606a/data/Chemical-I.csv"
)
SHA256 = "182bf821576eac5e4367c78ecb4d68fc80c26366d15272962195ac33ee54533a"
TRAIN_ROWS = 3136


def tower() -> Problem:
    advice = (
        f"Save {URL} on a machine that is online, copy it here, and set EVOSCOPE_TOWER_SOURCE to its path."
    )
    table = obtain("Tower", os.environ.get("EVOSCOPE_TOWER_SOURCE") or URL, "tower.csv", _read, advice)
    return Problem.from_arrays(
        table[:, :-1], table[:, -1], target="target", train_rows=TRAIN_ROWS, name="Tower"
    )


def _read(path: Path) -> Values:
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != SHA256:
            raise ValueError("its SHA-256 checksum differs")
    return np.loadtxt(path, delimiter=",", skiprows=1)
