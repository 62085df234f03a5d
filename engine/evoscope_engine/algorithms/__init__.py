"""The algorithms. Validation, forms and reference docs all read their registry."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeAlias

from pydantic import ValidationError
from pydantic_core import InitErrorDetails, PydanticCustomError, core_schema

from evoscope_engine.algorithms.age_fitness import AgeFitnessGP
from evoscope_engine.algorithms.alps import AlpsGP
from evoscope_engine.algorithms.base import ALGORITHMS, BaseAlgorithm
from evoscope_engine.algorithms.breeding import Algorithm
from evoscope_engine.algorithms.fit.algorithm import FitGP
from evoscope_engine.algorithms.islands import IslandGP
from evoscope_engine.algorithms.map_elites import MapElitesGP
from evoscope_engine.algorithms.nsga2 import Nsga2GP
from evoscope_engine.algorithms.offspring_selection import OffspringSelectionGP
from evoscope_engine.algorithms.settings import MOST_GENERATIONS, MOST_SECONDS
from evoscope_engine.algorithms.standard import StandardGP
from evoscope_engine.errors import InputError
from evoscope_engine.operators import lexicase  # noqa: F401 (it registers itself)
from evoscope_engine.registry import Plugin

__all__ = ["ALGORITHMS", "Algorithm", "AnyAlgorithm", "BaseAlgorithm", "add_algorithm", "stored_algorithm"]


def add_algorithm(algorithm: type[BaseAlgorithm], origin: Plugin | None = None) -> None:
    if not (isinstance(algorithm, type) and issubclass(algorithm, BaseAlgorithm)):
        raise InputError("An algorithm is a subclass of Algorithm.")
    kind = algorithm.model_fields["kind"].default
    if not isinstance(kind, str) or not hasattr(algorithm, "title"):
        raise InputError(f'{algorithm.__name__} needs a title, and a kind as in `kind: Literal["a"] = "a"`.')
    # These fail now, and not on the launch form, if `advance` or a default is missing.
    algorithm.model_validate({})
    algorithm.model_json_schema()
    ALGORITHMS.add(kind, algorithm, origin)


for _built_in in (
    StandardGP,
    OffspringSelectionGP,
    AlpsGP,
    FitGP,
    Nsga2GP,
    AgeFitnessGP,
    IslandGP,
    MapElitesGP,
):
    add_algorithm(_built_in)


def stored_algorithm(settings: Mapping[str, Any]) -> BaseAlgorithm:
    """Make the algorithm of stored settings. Release 1.0.0 took some numbers beyond today's bounds."""
    given = dict(settings)
    ceilings = {"similarity_every": MOST_GENERATIONS, "snapshot_every": MOST_GENERATIONS}
    for name, ceiling in (ceilings | {"max_seconds": MOST_SECONDS}).items():
        if (given.get(name) or 0) > ceiling:
            given[name] = ceiling
    return ALGORITHMS.require(given["kind"], "kind").model_validate(given)


class _ByKind:
    """Validates and describes whichever algorithms are registered at the time."""

    def __get_pydantic_core_schema__(self, _source: Any, _handler: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(self._validate)

    def __get_pydantic_json_schema__(self, _schema: Any, handler: Any) -> Any:
        kinds = {kind: algorithm.__pydantic_core_schema__ for kind, algorithm in ALGORITHMS.items()}
        return handler(core_schema.tagged_union_schema(kinds, "kind"))

    @staticmethod
    def _validate(given: Any) -> BaseAlgorithm:
        if isinstance(given, BaseAlgorithm):
            given = given.model_dump(exclude_unset=True) | {"kind": given.kind}
        kind = given.get("kind") if isinstance(given, dict) else None
        if isinstance(kind, str) and kind in ALGORITHMS:
            return ALGORITHMS[kind].model_validate(given)
        message = f"An algorithm needs a kind, one of {', '.join(ALGORITHMS)}."
        refusal = PydanticCustomError("value_error", "{message}", {"message": message})
        error = InitErrorDetails(type=refusal, loc=("kind",), input=kind)
        raise ValidationError.from_exception_data("Algorithm", [error])


AnyAlgorithm: TypeAlias = Annotated[BaseAlgorithm, _ByKind()]
