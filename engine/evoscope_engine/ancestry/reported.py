"""Ancestry from the parents that another engine reports. It follows whole individuals, not nodes."""

import io
import json
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.ancestry.nursery import NO_PEDIGREE, Census, Nursery
from evoscope_engine.ancestry.reported_trees import find_trees, sift
from evoscope_engine.ancestry.story import Ancestry, ancestry_of
from evoscope_engine.ancestry.tracer import Tracer
from evoscope_engine.errors import InputError
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.kernels.forest import Forest
from evoscope_engine.kernels.variation import NO_PARENT
from evoscope_engine.operators.brood import Brood

UNNAMED = "variation"
MAX_OPERATORS = 20


class Descent(NamedTuple):
    """Store `births` for each generation, and pass `state` to the next call."""

    births: bytes
    state: bytes
    series: dict[str, float]


def descend(
    state: bytes | None,
    generation: int,
    quality: Floats,
    parents: Sequence[Sequence[int]] | None,
    operators: Sequence[Sequence[str]] | None,
    trees: Sequence[Any],
) -> Descent:
    """Take a generation, whose `parents` index the one before. Without them, its ancestry starts afresh.

    A higher quality is better, -inf marks an invalid tree, and all NaN means that none is known.
    """
    known = _unpacked(state) if state and parents is not None else None
    previous = _bare(known["quality"], known["ids"]) if known else _bare(np.empty(0), np.empty(0, np.int64))
    pairs = np.full((quality.size, 2), NO_PARENT)
    for child, own in enumerate(parents if known and parents else ()):
        if own and max(own) >= len(previous):
            raise InputError(
                f"Tree {child} has the parent {max(own)}, of only {len(previous)} in the generation before.",
                f"parents.{child}",
            )
        pairs[child, : len(own)] = own
    made = [tuple(own) or (UNNAMED,) for own in operators or [()] * quality.size]
    names = {own: code for code, own in enumerate(dict.fromkeys(made))}
    births = {
        "quality": quality,
        "parents": pairs.astype(np.int32),
        "operators": np.array([names[own] for own in made], np.int32),
        "names": _as_array(json.dumps(list(names)).encode()),
    }
    nursery = Nursery()
    nursery.next_id = int(previous.ids.max(initial=-1)) + 1
    population, census = _born(
        nursery, births, previous, known["pedigree"] if known else NO_PEDIGREE, generation
    )
    mothers, leader = np.append(previous.ids, NO_PARENT)[pairs[:, 0]], int(_leader(population).ids[0])
    kept, waiting = sift(
        known["trees"].tobytes() if known else b"",
        population.ids.tolist(),
        mothers.tolist(),
        trees,
        leader,
    )
    following = _packed(
        quality=quality, ids=population.ids, pedigree=census.pedigree, trees=_as_array(waiting)
    )
    return Descent(
        _packed(**births, trees=_as_array(kept)), following, {} if parents is None else census.series
    )


def story(generations: Sequence[tuple[int, bytes]]) -> Ancestry:
    """Tell the ancestry of the best tree among stored births."""
    tracer = Tracer(nodes=False)
    told = ancestry_of(tracer, trace(generations, tracer), ())
    kept = (_unpacked(stored)["trees"].tobytes() for _, stored in generations)
    trees = find_trees(kept, {step["id"] for step in told["steps"]})
    for step in told["steps"]:
        step["tree"] = trees[step["id"]]
    return told


def trace(generations: Iterable[tuple[int, bytes]], tracer: Tracer) -> int:
    """Show stored births to a tracer without `nodes`, and return the id of the best tree among them."""
    nursery, pedigree = Nursery(tracing=True), NO_PEDIGREE
    population = best = _bare(np.empty(0), np.empty(0, np.int64))
    for generation, stored in generations:
        nursery.litters = []
        population, census = _born(nursery, _unpacked(stored), population, pedigree, generation)
        leader = _leader(population)
        if not len(best) or not leader.quality <= best.quality:
            best = leader
        pedigree = census.pedigree
        tracer.add(generation, nursery.litters, census._replace(living=np.append(census.living, best.ids)))
    return int(best.ids[0])


def _born(
    nursery: Nursery, births: dict[str, Any], previous: Individuals, pedigree: Ints, generation: int
) -> tuple[Individuals, Census]:
    quality, pairs = births["quality"], births["parents"].astype(np.int64)
    names = tuple(map(tuple, json.loads(births["names"].tobytes())))
    bred, ids = pairs[:, 0] >= 0, np.empty(quality.size, np.int64)
    children, codes = _bare(quality[bred]), births["operators"][bred].astype(np.int64)
    ids[~bred] = nursery.born(_bare(quality[~bred])).ids
    ids[bred] = nursery.born(children, Brood(children.forest, previous, pairs[bred], codes, names)).ids
    judged = not np.isnan(quality).any() and not np.isnan(previous.quality).any()
    operators = list(dict.fromkeys(names[code][-1] for code in np.unique(codes).tolist())) if judged else []
    population = _bare(quality, ids)
    return population, nursery.census(pedigree, generation, [population], tuple(operators[:MAX_OPERATORS]))


def _leader(population: Individuals) -> Individuals:
    return population.take([np.nan_to_num(population.quality, nan=-np.inf).argmax()])


def _bare(quality: Floats, ids: Ints | None = None) -> Individuals:
    """Return individuals whose trees have no nodes."""
    none = np.empty(0, np.int32)
    forest = Forest(none, np.empty(0), none, np.zeros(quality.size + 1, np.int64))
    traits = {"quality": quality, "spread": np.ones(quality.size)}
    return Individuals(forest, traits if ids is None else traits | {"id": ids})


def _as_array(text: bytes) -> NDArray[np.uint8]:
    return np.frombuffer(text, np.uint8)


def _packed(**arrays: Any) -> bytes:
    stored = io.BytesIO()
    np.savez(stored, **arrays)
    return zlib.compress(stored.getvalue(), level=1)


def _unpacked(stored: bytes) -> dict[str, Any]:
    return dict(np.load(io.BytesIO(zlib.decompress(stored)), allow_pickle=False))
