"""The search for a formula: islands of trees and a pool of laws, which feed one front of finished formulas.

The population holds the islands' trees and then the front's, all in the user's units. The archive "bred"
holds the islands' trees over the search's own features; `findings` describes the other archives.
"""

import zlib
from typing import Any, ClassVar, Literal, Self, cast

import numpy as np
from pydantic import model_validator

from evoscope_engine.algorithms.base import BaseAlgorithm
from evoscope_engine.algorithms.context import Context, Converged
from evoscope_engine.algorithms.fit import fronts
from evoscope_engine.algorithms.fit.finalists import Finalist, Finalists
from evoscope_engine.algorithms.fit.findings import OPERATORS, Findings
from evoscope_engine.algorithms.fit.islands import SHORTEST_LIMIT, Islands
from evoscope_engine.algorithms.fit.progress import MOST_BROODS, Progress
from evoscope_engine.algorithms.fit.rows import SplitEvaluator, split_rows
from evoscope_engine.algorithms.settings import FunctionName, inherited, setting
from evoscope_engine.errors import InputError
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.kernels.edits import EDIT_NAMES
from evoscope_engine.model import Model
from evoscope_engine.problems.problem import Problem
from evoscope_engine.scoring.optimiser import SAMPLE_ROWS
from evoscope_engine.state import State

GROUP = "Fit"


class FitGP(BaseAlgorithm):
    title: ClassVar[str] = "Formula search"
    summary: ClassVar[str] = (
        "Finds the law behind a table, or else a compact and accurate formula, and writes it simply."
    )
    archive: ClassVar[bool] = True
    evaluations_comparable: ClassVar[bool] = False
    takes_weights: ClassVar[bool] = True

    kind: Literal["fit"] = "fit"
    population_size: int = inherited(
        "population_size",
        150,
        title="Brood size",
        description="Children bred at once, up to ten times a generation. Islands keep one tree a length.",
    )
    generations: int = inherited("generations", 1_000_000)
    max_seconds: float | None = inherited("max_seconds", 10.0)
    constant_iterations: int = inherited("constant_iterations", 8)
    functions: tuple[FunctionName, ...] = inherited(
        "functions", ("add", "sub", "mul", "div", "exp", "log", "sqrt", "square", "pow", "sin", "cos", "tanh")
    )
    max_length: int = inherited("max_length", 50, description="The most nodes in a formula.")

    loss: Literal["auto", "squared", "relative", "absolute"] = setting(
        GROUP,
        "auto",
        "Loss",
        "What is minimised. squared: squared errors. relative: the same for errors as shares of the target. "
        "absolute: the errors' sizes, which outliers sway less. auto: relative if the target spans decades "
        "and its errors grow with it, otherwise squared.",
    )
    validation_share: float = setting(
        GROUP,
        0.2,
        "Validation share",
        "The share of the training rows that the search never sees, and that helps to choose the formula.",
        ge=0,
        le=0.5,
    )
    allow_hazards: bool = setting(
        GROUP,
        False,
        "Allow poles",
        "Also accept formulas with a pole between the training rows, or that leap just beyond them.",
    )
    sample_rows: int = setting(
        GROUP,
        SAMPLE_ROWS,
        "Rows to fit",
        "Of a longer table, a sample of this many rows is searched. The formula is then refitted on all.",
        ge=16,
        le=1_000_000,
    )
    islands: int = setting(GROUP, 3, "Islands", "Lines of descent that do not compete.", ge=1, le=100)
    patience: int = setting(
        GROUP,
        150,
        "Patience",
        "The worst island starts afresh after this many broods in which its error fell by under 1%.",
        ge=1,
        le=1_000_000_000,
    )

    @model_validator(mode="before")
    @classmethod
    def _count_instead_of_timing(cls, given: Any) -> Any:
        """A limit on evaluations replaces the default time limit, so that the run is repeatable."""
        if isinstance(given, dict) and given.get("max_evaluations") is not None:
            return {"max_seconds": None} | given
        return given

    @model_validator(mode="after")
    def _check_own_settings(self) -> Self:
        if not {"add", "mul"} <= set(self.functions):
            self.refuse("functions", "This search builds weighted sums, so it needs add and mul.")
        if self.max_length < SHORTEST_LIMIT:
            self.refuse("max_length", f"This search needs a length limit of at least {SHORTEST_LIMIT}.")
        return self

    def check_problem(self, problem: Problem) -> None:
        targets = (problem.y, *(change.y for change in problem.changes))
        if self.loss == "relative" and not all(y[: problem.train_rows].all() for y in targets):
            raise InputError(
                f"Errors cannot be relative, as {problem.target!r} is 0 in some rows. Choose another loss.",
                "loss",
            )

    def idle_settings(self) -> dict[str, str]:
        lone = {"patience": "A single island never starts afresh."} if self.islands == 1 else {}
        return super().idle_settings() | lone

    def evaluator(self, problem: Problem) -> SplitEvaluator:
        return SplitEvaluator(
            problem, self.functions, self.loss, self.validation_share, self.sample_rows, self.allow_hazards
        )

    def validation_rows(self, problem: Problem) -> Ints:
        return split_rows(problem, self.validation_share)[1]

    def operators(self) -> tuple[str, ...]:
        return (*EDIT_NAMES, *OPERATORS)

    @np.errstate(all="ignore")
    def start(self, context: Context) -> State:
        rows = _rows(context)
        findings = Findings(rows, context)
        findings.begin()
        return self._state(Islands.founded(self.islands, rows, context), findings, Progress(), context)

    @np.errstate(all="ignore")
    def advance(self, state: State, context: Context) -> State:
        if not np.array_equal(state.arrays["conditions"], self._conditions(context)):
            return self.retarget(state, 0.0, context)
        rows, islands, progress = _rows(context), _islands(state), Progress.of(state)
        findings = Findings(rows, context, state)
        if progress.is_over(findings):
            raise Converged("Found a formula that fits exactly.")
        edits = progress.law_edits(findings, self.population_size)
        before = findings.front.chosen.nats
        findings.edit_laws(edits)
        gain = before - findings.front.chosen.nats
        offered = (
            findings.finish_a_tree(islands, progress.offered) if progress.finishing_due else progress.offered
        )
        for _ in range(progress.broods(findings)):
            context.pause()
            islands = islands.advanced(self.patience, rows, context)
        progress = progress.after(findings, edits, gain, offered)
        if progress.pool_has_stalled:
            findings.begin_again()
            progress = progress.with_new_pool()
        return self._state(islands, findings, progress, context)

    @np.errstate(all="ignore")
    def retarget(self, state: State, share: float, context: Context) -> State:
        """Fit everything afresh. Of the trees and of the formulas, the longest `share` make way."""
        rows = _rows(context)
        findings = Findings(rows, context)
        findings.begin()
        if np.array_equal(state.arrays.get("variables", ()), rows.variables.fingerprint):
            findings.carry_over(state, share)
        islands = Islands.founded(self.islands, rows, context).with_refitted(
            _islands(state), share, rows, context
        )
        return self._state(islands, findings, Progress(), context)

    def measures(self, state: State, context: Context) -> dict[str, float]:
        model = self._model(Finalists.of(state).chosen, context)
        scores = {"validation_r2": model.validation_r2, "test_r2": model.test_r2, "best_length": model.size}
        return {name: np.nan if score is None else score for name, score in scores.items()}

    def model(self, state: State, context: Context) -> Model | None:
        """Return the member of the front with the shortest description."""
        if "front" not in state.arrays:
            return super().model(state, context)
        return self._model(Finalists.of(state).chosen, context, final=context.ended)

    def front(self, state: State, context: Context) -> list[Model]:
        if "front" not in state.arrays:
            # A checkpoint of the first release holds plain trees, until its next generation finishes them.
            trees = state.archives["front"]
            models = [self.model_of(trees.take([place]), context) for place in range(len(trees))]
        else:
            front = Finalists.of(state)
            models = [self._model(each, context) for each in front if each is not front.chosen]
        chosen = cast(Model, self.model(state, context))
        return fronts.undominated([chosen, *filter(None, models)], chosen)

    def most_individuals(self) -> int:
        return self.population_size + (self.islands + 1) * self.max_length

    def memory_bytes(self, rows: int, inputs: int) -> int:
        sample = min(rows, self.sample_rows)
        outputs = 48 * self.max_length * sample
        # The last fit holds a few columns for each of the formula's nodes.
        last_fit = 24 * rows * min(self.max_length, 50)
        return super().memory_bytes(sample, 12 * inputs) + outputs + last_fit + 8 * rows * (3 * inputs + 12)

    def search_seconds(self, rows: int) -> float:
        per_tree = self.max_length * (2e-6 + 1e-9 * min(rows, self.sample_rows))
        return self.most_individuals() * per_tree

    def expected_evaluations(self) -> float:
        return MOST_BROODS * self.population_size * (self.generations + 1)

    def _model(self, finalist: Finalist, context: Context, final: bool = False) -> Model:
        rows = _rows(context)
        return rows.models.of(finalist.fitted.form, self.max_length, rows.finishing.count, final)

    def _conditions(self, context: Context) -> Floats:
        """Return what the population was scored under. After a fork that changes it, it is scored again."""
        words = zlib.crc32(repr((self.loss, sorted(self.functions))).encode())
        settings = [self.validation_share, self.sample_rows, self.allow_hazards, self.islands, words]
        return np.concatenate([settings, _rows(context).units.shifts])

    def _state(self, islands: Islands, findings: Findings, progress: Progress, context: Context) -> State:
        arrays, archives = findings.stored()
        arrays |= progress.stored() | {
            "conditions": self._conditions(context),
            "variables": findings.rows.variables.fingerprint,
            "records": islands.records,
            "stalled": islands.stalled,
        }
        front, members = archives["front"], islands.members
        archives["bred"] = Individuals(
            islands.bred, {name: members.traits[name] for name in ("island", "id")}
        )
        if context.best is None or context.best.ids[0] != findings.front.chosen.id:
            context.best = findings.trees([findings.front.chosen])
        formulas = front.with_traits(island=np.full(len(front), self.islands))
        return State(Individuals.join([members, formulas]), arrays, archives)


def _rows(context: Context) -> SplitEvaluator:
    return cast(SplitEvaluator, context.evaluator)


def _islands(state: State) -> Islands:
    bred = state.archives["bred"]
    members = state.population.take(np.arange(len(bred)))
    return Islands(members, bred.forest, state.arrays["records"], state.arrays["stalled"])
