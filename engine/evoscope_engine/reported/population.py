"""A reported population: one to look at like any other, and its stored form."""

import json
import math
import zlib
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evoscope_engine.errors import InputError
from evoscope_engine.formulas.tree import Tree
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.compiler import Floats
from evoscope_engine.kernels.graph import Graph
from evoscope_engine.measures.population import Population
from evoscope_engine.problems.problem import Problem
from evoscope_engine.reported.behaviour import Behaviour
from evoscope_engine.reported.trees import call_text, flatten

FORMAT_VERSION = 1
# How the stored form begins, which tells it from a checkpoint.
SIGNATURE = b'{"reported":'


class ReportedPopulation(Population):
    """Another engine's trees, as they are. They are never evaluated: `behaviour` is all that is known."""

    def __init__(
        self,
        trees: Sequence[Any],
        problem: Problem,
        commutative: Collection[str] = (),
        behaviour: Behaviour | None = None,
        generation: int | None = None,
    ) -> None:
        self.trees, self.commutative, self.behaviour = list(trees), commutative, behaviour
        self.has_outputs = behaviour is not None
        self.labelled = flatten(trees, problem.inputs)
        unknown = np.full(len(trees), np.nan)
        traits = {name: getattr(behaviour, name, unknown) for name in ("quality", "spread")}
        super().__init__(Individuals(self.labelled.forest, traits), problem, generation)

    def to_json(self) -> list[Tree]:
        return list(self.trees)

    def formula(self, tree: Tree, digits: int = 4) -> str:
        return call_text(tree, digits)

    def graph(self, numbers: bool = True) -> Graph:
        return self._graph if numbers else self.labelled.graph(self.commutative, numbers=False)

    def take(self, indices: ArrayLike) -> "ReportedPopulation":
        chosen, known = np.asarray(indices, dtype=np.int64), self.behaviour
        if known is not None:
            directions = None if known.directions is None else known.directions[chosen]
            known = Behaviour(known.quality[chosen], known.spread[chosen], math.nan, None, directions)
        trees = [self.trees[index] for index in chosen]
        return ReportedPopulation(trees, self.problem, self.commutative, known, self.generation)

    def joined(self, others: Sequence[Population]) -> "ReportedPopulation":
        trees = [tree for each in (self, *others) for tree in each.to_json()]
        return ReportedPopulation(trees, self.problem, self.commutative)

    def on(self, problem: Problem) -> "ReportedPopulation":
        """Its outputs were measured on all rows, so sampling them would save nothing."""
        return self

    def outputs(self) -> Floats:
        raise InputError("The outputs of another engine's trees are measured, but not kept.")

    def phenotypic_similarity(self) -> float:
        pairs = self.phenotypic_matrix()[np.tri(len(self), k=-1, dtype=bool)]
        return float(pairs.mean()) if pairs.size else math.nan

    def phenotypic_matrix(self) -> Floats:
        if self.behaviour is None:
            raise InputError("This run's engine reported no outputs, so phenotypic similarity is unknown.")
        if self.behaviour.directions is None:
            raise InputError(
                "Of this generation only the mean phenotypic similarity was kept, not the pairs."
            )
        directions, spread = self.behaviour.directions.astype(np.float64), self.behaviour.spread
        matrix = np.minimum(np.square(directions @ directions.T), 1)
        np.fill_diagonal(matrix, spread > 0)
        return np.where(np.outer(spread == 0, spread == 0), 1.0, matrix)

    def to_bytes(self) -> bytes:
        """Return a line of JSON, then deflated: another with the trees, and the directions."""
        known = self.behaviour
        header = {
            "reported": FORMAT_VERSION,
            "generation": self.generation,
            "commutative": [*self.commutative],
        }
        body: dict[str, Any] = {"trees": self.trees}
        directions = b""
        if known is not None:
            body |= {"quality": known.quality.tolist(), "spread": known.spread.tolist()}
            directions = b"" if known.directions is None else known.directions.astype("<f4").tobytes()
        return _line(header) + zlib.compress(_line(body) + directions, level=1)

    @classmethod
    def from_bytes(cls, stored: bytes, problem: Problem) -> "ReportedPopulation":
        line, _, packed = bytes(stored).partition(b"\n")
        header = json.loads(line)
        if header["reported"] > FORMAT_VERSION:
            raise InputError("This population was stored by a newer Evoscope. Upgrade to open it.")
        line, _, directions = zlib.decompress(packed).partition(b"\n")
        body, known = json.loads(line), None
        if "quality" in body:
            known = Behaviour(np.array(body["quality"]), np.array(body["spread"]), math.nan)
            if directions:
                known = replace(
                    known, directions=np.frombuffer(directions, "<f4").reshape(len(body["trees"]), -1)
                )
        return cls(body["trees"], problem, header["commutative"], known, header["generation"])

    @cached_property
    def _graph(self) -> Graph:
        return self.labelled.graph(self.commutative)


def _line(content: object) -> bytes:
    return json.dumps(content, separators=(",", ":"), check_circular=False).encode() + b"\n"
