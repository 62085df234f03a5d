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
from evoscope_engine.kernels.forest import Forest
from evoscope_engine.packing import pack_forest, renumbered, unpack_forest
from evoscope_engine.problems.problem import Problem

FORMAT_VERSION = 2
_IN_THE_BODY = ("state", "best", "pedigree")


@dataclass(frozen=True, eq=False)
class State:
    """What an algorithm carries from one generation to the next. All of it goes into checkpoints."""

    population: Individuals
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    archives: dict[str, Individuals] = field(default_factory=dict)

    def check(self) -> None:
        """Refuse what a checkpoint could not hold."""
        groups = [self.population, *self.archives.values()]
        if not all(isinstance(group, Individuals) for group in groups) or not len(self.population):
            raise TypeError("A state's population and archives are Individuals, and the first is not empty.")
        for name, values in [*self.arrays.items(), *(pair for g in groups for pair in g.traits.items())]:
            if np.asarray(values).dtype.kind not in "biufcSU":
                raise TypeError(f"{name!r} holds Python objects. A checkpoint can keep numbers and text.")
        for group in groups:
            for name, values in group.traits.items():
                if not isinstance(values, np.ndarray) or values.shape[:1] != (len(group),):
                    raise TypeError(f"The trait {name!r} must be an array with one entry for each tree.")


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
    measuring_seconds: float = 0.0
    next_id: int = 0
    # How the living are related; see `ancestry.nursery`. None in a run that keeps no ancestry.
    pedigree: NDArray[np.int64] | None = None
    # What repeats the run: its seed, and the settings that took over at each of some generations.
    seed: int | None = None
    eras: list[tuple[int, dict[str, Any]]] = field(default_factory=list)

    def to_bytes(self, problem: Problem) -> bytes:
        """Return one line of JSON that lists the arrays, then their bytes in that order, deflated."""
        arrays: list[tuple[list[str], NDArray[Any]]] = []
        functions = {}
        if self.state is not None and self.best is not None:
            arrays += [] if self.pedigree is None else [(["pedigree"], self.pedigree.T)]
            arrays += [(["arrays", name], np.asarray(values)) for name, values in self.state.arrays.items()]
            groups = {"population": self.state.population, "best": self.best}
            groups |= {f"archive {name}": archive for name, archive in self.state.archives.items()}
            for group, members in groups.items():
                functions[group], packed = pack_forest(members.forest)
                arrays += [([group, "forest", name], values) for name, values in packed.items()]
                arrays += [([group, "traits", name], values) for name, values in members.traits.items()]
        header = {
            "version": FORMAT_VERSION,
            "functions": functions,
            "inputs": problem.inputs,
            "search": {name: value for name, value in vars(self).items() if name not in _IN_THE_BODY},
            "arrays": [[path, values.dtype.str, values.shape] for path, values in arrays],
        }
        body = zlib.compress(b"".join(values.tobytes() for _, values in arrays), level=4)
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
            arrays = parts.pop("arrays", {})
            pedigree = parts.pop("pedigree").T.copy() if "pedigree" in parts else None
            groups = {name: _individuals(part, name, header) for name, part in parts.items()}
            population, best = groups.pop("population"), groups.pop("best")
            archives = {name.removeprefix("archive "): archive for name, archive in groups.items()}
            state = State(population, arrays, archives)
            return cls(**header["search"], state=state, best=best, pedigree=pedigree)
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


def _individuals(part: dict[str, Any], group: str, header: dict[str, Any]) -> Individuals:
    if header["version"] == 1:
        return Individuals(renumbered(Forest(**part["forest"]), header["symbols"]), part["traits"])
    return Individuals(unpack_forest(header["functions"][group], part["forest"]), part.get("traits", {}))
