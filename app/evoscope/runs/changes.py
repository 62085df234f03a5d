"""What each change of target cost a run, and how long it took to recover."""

import numpy as np
from pydantic import BaseModel, Field

from evoscope.storage.series import Columns


class Recovery(BaseModel):
    generation: int = Field(description="The first generation on the new target.")
    quality_before: float | None
    quality_after: float | None
    loss: float | None
    recovery_generations: int | None = Field(
        description="Generations until the best quality was as high as before; null if it never was."
    )


def recoveries(columns: Columns) -> list[Recovery]:
    if "target_changed" not in columns:
        return []
    best, generation = columns["best_quality"], columns["generation"]
    starts = [int(place) for place in np.flatnonzero(columns["target_changed"] == 1) if place > 0]
    found = []
    for start, stop in zip(starts, [*starts[1:], len(best)], strict=False):
        before, after = best[start - 1], best[start]
        regained = np.flatnonzero(best[start:stop] >= before)
        found.append(
            Recovery(
                generation=int(generation[start]),
                quality_before=before,
                quality_after=after,
                loss=before - after,
                recovery_generations=int(regained[0]) if regained.size else None,
            )
        )
    return found
