"""What a reporter of another engine sends, for both ends of the wire."""

import base64
import json
import math
from typing import Annotated, Any, Self, TypeVar

import numpy as np
from pydantic import AfterValidator, AllowInfNan, Field, StringConstraints, ValidationError, model_validator

from evoscope.base.schema import MAX_ID, Body, Id, Name
from evoscope.base.validation import plain_message
from evoscope_engine.errors import InputError
from evoscope_engine.reported.behaviour import Behaviour

MAX_BYTES = 64 * 10**6
MAX_TREES = 100_000
# Past this, a snapshot keeps no pairs: in Base64 they would leave too little of a report for the trees.
MAX_DIRECTIONS_BYTES = 30 * 10**6

Parsed = TypeVar("Parsed", bound=Body)
Share = Annotated[float, Field(ge=0, le=1)]
# Many JSON writers give NaN or Infinity where the standard has only null.
Undefinable = Annotated[float, AllowInfNan()] | None
Operator = Annotated[str, StringConstraints(min_length=1, max_length=60, pattern=r"^[^\x00-\x1f]*$")]
Setting = (
    bool
    | Annotated[int, Field(ge=-(2**63), le=2**64)]
    | float
    | Annotated[str, StringConstraints(max_length=1000, pattern=r"^[^\x00]*$")]
    | None
)


def _listed(operators: str | list[str]) -> list[str]:
    return [operators] if isinstance(operators, str) else operators


class Opening(Body):
    name: Name = Field(description="The engine or algorithm, as charts will call it.")
    X: list[list[float]] = Field(description="The inputs, row by row.", fail_fast=True)
    y: list[float] = Field(description="The target.", fail_fast=True)
    inputs: list[Name] | None = Field(None, max_length=2000, description="Default: x1, x2, ...")
    target: Name = "y"
    train_rows: Id | None = Field(None, description="Later rows are test rows. Default: all rows train.")
    problem: Name = Field("Table", description="A name for the data.")
    seed: int | None = Field(None, ge=0, lt=2**32, description="Default: the next unused number.")
    experiment: Id | Name | None = Field(
        None, description="The id or name of one of your experiments, or the name of a new one."
    )
    commutative: list[Name] = Field(
        [], max_length=1000, description="Functions whose children have no order."
    )
    evaluate: bool = Field(False, description="The functions are Evoscope's, so it may compute the outputs.")
    fits_constants: bool = Field(False, description="Evaluations then cost more, so Compare counts CPU time.")
    generations: int | None = Field(
        None, ge=0, le=MAX_ID, description="How many are planned, to show progress."
    )
    settings: dict[Name, Setting] = Field(
        {}, max_length=200, description="The engine's own, to show and compare."
    )
    key: Name | None = Field(None, description="Unique to this run: sending it again returns the same run.")


class Measured(Body):
    """What outputs say, where the reporter has measured them itself, as the Python client does."""

    quality: list[Share] = Field(fail_fast=True)
    spread: list[Annotated[float, Field(ge=0)] | None] = Field(fail_fast=True)
    similarity: Share | None
    test_r2: Undefinable
    tested: bool
    directions: str | None = Field(description="Base64 of little-endian float32, a row for each tree.")

    @classmethod
    def of(cls, known: Behaviour) -> Self:
        directions = b"" if known.directions is None else known.directions.astype("<f4").tobytes()
        return cls(
            quality=known.quality.tolist(),
            spread=[None if math.isnan(each) else each for each in known.spread.tolist()],
            similarity=None if math.isnan(known.similarity) else known.similarity,
            test_r2=known.test_r2,
            tested=known.test_r2 is not None,
            directions=base64.b64encode(directions).decode()
            if 0 < len(directions) <= MAX_DIRECTIONS_BYTES
            else None,
        )

    def behaviour(self) -> Behaviour:
        directions = None
        if self.directions:
            try:
                directions = np.frombuffer(base64.b64decode(self.directions), "<f4").reshape(
                    len(self.quality), -1
                )
            except ValueError:
                raise InputError(
                    "This is not a row of float32 for each tree.", "measured.directions"
                ) from None
            directions = np.nan_to_num(directions).clip(-1, 1)
        quality, spread, (similarity, test_r2) = (
            np.array(each, dtype=np.float64)
            for each in (self.quality, self.spread, [self.similarity, self.test_r2])
        )
        return Behaviour(
            quality, spread, float(similarity), float(test_r2) if self.tested else None, directions
        )


class Report(Body):
    trees: list[Any] = Field(min_length=1, max_length=MAX_TREES)
    generation: int | None = Field(
        None, ge=0, le=MAX_ID, description="Default: the next. One that is already stored is ignored."
    )
    outputs: list[Annotated[list[Undefinable], Field(fail_fast=True)]] | None = Field(
        None, fail_fast=True, description="For each tree, its values on the training rows or on all rows."
    )
    measured: Measured | None = None
    fitness: list[Undefinable] | None = Field(None, fail_fast=True, description="The engine's own.")
    maximise: bool = Field(False, description="Whether a higher fitness is the better one.")
    evaluations: int | None = Field(None, ge=0, le=2**53, description="Since the start of the run.")
    cpu_seconds: float | None = Field(None, ge=0, le=1e12, description="Since the start of the run.")
    parents: list[Annotated[list[Annotated[int, Field(ge=0, lt=MAX_TREES)]], Field(max_length=2)]] | None = (
        Field(
            None, fail_fast=True, description="For each tree, up to two indices into the previous generation."
        )
    )
    operators: (
        list[Annotated[Operator | Annotated[list[Operator], Field(max_length=8)], AfterValidator(_listed)]]
        | None
    ) = Field(None, fail_fast=True, description="For each tree, the names of what made it.")

    @model_validator(mode="after")
    def _one_for_each_tree(self) -> Self:
        columns = {name: getattr(self, name) for name in ("outputs", "fitness", "parents", "operators")}
        if self.measured:
            columns |= {"measured.quality": self.measured.quality, "measured.spread": self.measured.spread}
        for name, column in columns.items():
            if column is not None and len(column) != len(self.trees):
                raise ValueError(f"`{name}` has {len(column):,} entries for {len(self.trees):,} trees")
        return self


class Ending(Body):
    error: Annotated[str, StringConstraints(max_length=20_000, pattern=r"^[^\x00]*$")] | None = Field(
        None, description="Why the run failed, if it did."
    )


def parse(kind: type[Parsed], body: bytes) -> Parsed:
    """These bodies are large, so they are read in the pool and not by the web process."""
    try:
        return kind.model_validate(json.loads(body))
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"][:2]))
        reason = plain_message(first)
        raise InputError(f"`{field}`: {reason}" if field else reason, field or None) from None
    except RecursionError:
        raise InputError("A tree is nested too deeply.", "trees") from None
    except ValueError as error:
        raise InputError(f"The body is not JSON: {error}.") from None


def snapshot_due(generation: int) -> bool:
    """Generations 0, 10, 20, ... 100, 200, ... 1,000, 2,000: a run's length is not known beforehand."""
    return generation % 10 ** max(1, len(str(generation)) - 1) == 0  # type: ignore[no-any-return]
