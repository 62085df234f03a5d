"""One base population's adaptation to many new targets, continuing and restarting."""

import io
import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evoscope_engine.adaptation.design import DynamicDesign
from evoscope_engine.adaptation.targets import Target, base_problem, draw_targets
from evoscope_engine.algorithms.standard import DYNAMIC_BENCHMARK_GP
from evoscope_engine.errors import InputError
from evoscope_engine.kernels.compiler import Floats
from evoscope_engine.problems.problem import Problem
from evoscope_engine.search.search import Search

FORMAT_VERSION = 1
AT_THE_CHANGE = ("best_error", "mean_length", "genotypic_similarity", "phenotypic_similarity")


@dataclass(eq=False)
class Adaptation:
    """`curves` grows by one a step: a target's best errors, shaped (continued or restarted, generation).

    Generation 0 is the old population scored on the new target, or the new random one. Every evolution has
    a seed of its own, so the outcome does not depend on where the work was interrupted.
    """

    design: DynamicDesign
    seed: int
    base: int
    problem: Problem
    # The search on the base target at its last generation, and its measures there.
    origin: bytes
    at_change: dict[str, float]
    targets: list[Target]
    curves: list[Floats] = field(default_factory=list)

    def __post_init__(self) -> None:
        algorithm = DYNAMIC_BENCHMARK_GP.changed(generations=self.design.generations, similarity_every=0)
        self._shared = Search.resume(self.problem, algorithm, self.origin)

    @classmethod
    def begin(cls, design: DynamicDesign, seed: int, base: int) -> "Adaptation":
        """Evolve the base population and draw the new targets."""
        problem = base_problem(base)
        algorithm = DYNAMIC_BENCHMARK_GP.changed(generations=design.base_generations)
        search = Search(problem, algorithm, _seed(seed, base, 0))
        *_, last = search
        random = np.random.default_rng(_seed(seed, base, 1))
        targets = draw_targets(
            problem, algorithm, design.ranges, design.targets, random, design.attempts, design.fill
        )
        at_change = {name: last.measures[name] for name in AT_THE_CHANGE}
        return cls(design, seed, base, problem, search.checkpoint(), at_change, targets)

    @property
    def done(self) -> bool:
        return len(self.curves) == len(self.targets)

    def step(self) -> None:
        """Evolve towards the next target, twice."""
        number = len(self.curves)
        problem = self.problem.with_target(self.targets[number].values)
        searches = (
            self._shared.branch(problem, _seed(self.seed, self.base, 2, number), "continue"),
            self._shared.branch(problem, _seed(self.seed, self.base, 3, number), "restart"),
        )
        self.curves.append(np.array([[record.best_error for record in search] for search in searches]))

    def checkpoint(self) -> bytes:
        header = {
            "version": FORMAT_VERSION,
            "at_change": self.at_change,
            "targets": [
                [each.bucket, each.distance, each.constructed, each.formula] for each in self.targets
            ],
        }
        stored = io.BytesIO()
        np.savez(
            stored,
            header=np.frombuffer(json.dumps(header).encode(), np.uint8),
            origin=np.frombuffer(self.origin, np.uint8),
            values=np.array([target.values for target in self.targets]),
            curves=np.array(self.curves),
        )
        return stored.getvalue()

    @classmethod
    def resume(cls, design: DynamicDesign, seed: int, base: int, checkpoint: bytes) -> "Adaptation":
        arrays = np.load(io.BytesIO(checkpoint), allow_pickle=False)
        header = json.loads(arrays["header"].tobytes())
        if header["version"] > FORMAT_VERSION:
            raise InputError("This checkpoint was written by a newer Evoscope. Upgrade to open it.")
        targets = [
            Target(bucket, values, *rest)
            for (bucket, *rest), values in zip(header["targets"], arrays["values"], strict=True)
        ]
        problem, origin = base_problem(base), arrays["origin"].tobytes()
        return cls(design, seed, base, problem, origin, header["at_change"], targets, list(arrays["curves"]))

    def outcome(self) -> dict[str, Any]:
        """Return the numbers of a finished adaptation, as JSON."""
        return {
            "version": FORMAT_VERSION,
            "number": self.base,
            "seed": self.seed,
            "x": self.problem.X[:, 0].tolist(),
            "values": self.problem.y.tolist(),
            "at_change": self.at_change,
            "buckets": [self._bucket(number) for number in range(len(self.design.buckets))],
        }

    def _bucket(self, number: int) -> dict[str, Any]:
        members = [pair for pair in zip(self.targets, self.curves, strict=True) if pair[0].bucket == number]
        lower, upper = self.design.ranges[number]
        targets = [
            {
                "values": target.values.tolist(),
                "distance": target.distance,
                "constructed": target.constructed,
                "formula": target.formula,
                # The paper's "mean fitness" is over the generations that were bred on the new target.
                "continued": float(errors[0, 1:].mean()),
                "restarted": float(errors[1, 1:].mean()),
            }
            for target, errors in members
        ]
        curves = {
            response: _summary(np.array([errors[row] for _, errors in members]))
            for row, response in enumerate(("continued", "restarted"))
            if members
        }
        return {"lower": lower, "upper": upper, "targets": targets, "curves": curves}


def _summary(errors: Floats) -> dict[str, list[float]]:
    lower, median, upper = np.quantile(errors, [0.25, 0.5, 0.75], axis=0).tolist()
    mean = errors.mean(axis=0).tolist()
    return {"mean": mean, "median": median, "lower_quartile": lower, "upper_quartile": upper}


def _seed(seed: int, *purpose: int) -> int:
    return int(np.random.SeedSequence(seed, spawn_key=purpose).generate_state(1, np.uint64)[0])
