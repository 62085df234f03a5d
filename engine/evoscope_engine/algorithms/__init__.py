"""The registry of algorithms. Validation, forms and reference docs all read it."""

from typing import TYPE_CHECKING, Annotated, TypeAlias, Union

from pydantic import Field

from evoscope_engine.algorithms.alps import AlpsGP
from evoscope_engine.algorithms.base import Algorithm
from evoscope_engine.algorithms.fit.algorithm import FitGP
from evoscope_engine.algorithms.offspring_selection import OffspringSelectionGP
from evoscope_engine.algorithms.standard import StandardGP

__all__ = ["ALGORITHMS", "Algorithm", "AnyAlgorithm"]

ALGORITHMS: dict[str, type[Algorithm]] = {
    "sgp": StandardGP,
    "osgp": OffspringSelectionGP,
    "alps": AlpsGP,
    "fit": FitGP,
}

if TYPE_CHECKING:
    AnyAlgorithm: TypeAlias = Algorithm
else:
    AnyAlgorithm = Annotated[Union[*ALGORITHMS.values()], Field(discriminator="kind")]
