"""A search's explicit state, and its stored form."""

import json
import math
import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.errors import InputError
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.forest import FIRST_VARIABLE, SYMBOL_NAMES, Forest
from evoscope_engine.problems.problem import Problem

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class State:
    """What an algorithm carries from one generation to the next. All of it goes into checkpoints."""

    population: Individuals
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    archives: dict[str, Individuals] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """A search between two generations. Before the first one, `generation` is -1 and there is no state."""

    kind: str
    objective: str
    random: dict[str, Any]
    generation: int = -1
    evaluations: int = 0
    cpu_seconds: float = 0.0
    # The algorithm has converged, and waits for the next change of target.
    waiting: bool = False
    state: State | None = None
    best: Individuals | None = None

    def to_bytes(self, problem: Problem) -> bytes:
        """Return one line of JSON that lists the arrays, then their bytes in that order, deflated."""
        arrays: list[tuple[list[str], NDArray[Any]]] = []
        if self.state is not None and self.best is not None:
            arrays += [(["arrays", name], np.asarray(values)) for name, values in self.state.arrays.items()]
            groups = {"population": self.state.population, "best": self.best}
            groups |= {f"archive {name}": archive for name, archive in self.state.archives.items()}
            for group, members in groups.items():
                arrays += [
                    ([group, "forest", name], values) for name, values in members.forest._asdict().items()
                ]
                arrays += [([group, "traits", name], values) for name, values in members.traits.items()]
        header = {
            "version": FORMAT_VERSION,
            "symbols": SYMBOL_NAMES,
            "inputs": problem.inputs,
            "search": {name: value for name, value in vars(self).items() if name not in ("state", "best")},
            "arrays": [[path, values.dtype.str, values.shape] for path, values in arrays],
        }
        body = zlib.compress(b"".join(values.tobytes() for _, values in arrays), level=1)
        return json.dumps(header).encode() + b"\n" + body

    @classmethod
    def from_bytes(cls, stored: bytes, problem: Problem) -> "Checkpoint":
        try:
            line, _, body = bytes(stored).partition(b"\n")
            header = json.loads(line)
            if header["version"] > FORMAT_VERSION:
                raise InputError("This checkpoint was written by a newer Evoscope. Upgrade to open it.")
            if tuple(header["inputs"]) != problem.inputs:
                raise InputError("This checkpoint belongs to a problem with other inputs.")
            parts = _read_arrays(header["arrays"], zlib.decompress(body))
            if not parts:
                return cls(**header["search"])
            symbols = [SYMBOL_NAMES.index(name) for name in header["symbols"]]
            # An algorithm's own trees may see each input in two forms.
            symbols += range(FIRST_VARIABLE, FIRST_VARIABLE + 2 * len(problem.inputs))
            arrays = parts.pop("arrays", {})
            groups = {name: _individuals(part, np.array(symbols, np.int32)) for name, part in parts.items()}
            population, best = groups.pop("population"), groups.pop("best")
            archives = {name.removeprefix("archive "): archive for name, archive in groups.items()}
            return cls(**header["search"], state=State(population, arrays, archives), best=best)
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, zlib.error) as error:
            raise InputError("The checkpoint is damaged.") from error


def _read_arrays(listing: list[Any], body: bytes) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    offset = 0
    for (*folders, name), dtype, shape in listing:
        values = np.frombuffer(body, dtype, math.prod(shape), offset)
        offset += values.nbytes
        folder = nested
        for key in folders:
            folder = folder.setdefault(key, {})
        folder[name] = values.astype(values.dtype.newbyteorder("=")).reshape(shape)
    return nested


def _individuals(part: dict[str, Any], symbols: NDArray[np.int32]) -> Individuals:
    """Symbols are stored by name, so their numbers may change between versions."""
    forest = Forest(**part["forest"])
    return Individuals(forest._replace(symbols=symbols[forest.symbols]), part["traits"])
