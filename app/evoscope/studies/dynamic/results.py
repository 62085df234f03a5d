"""The dynamic study's results.json."""

from collections import defaultdict

from sqlalchemy import select
from sqlalchemy.orm import Session

from evoscope.base import pool
from evoscope.base.wording import counted
from evoscope.experiments.listing import jobs_of
from evoscope.storage.models import Experiment, Json, Result, StudyPart
from evoscope.studies.dynamic.predictors import distance_correlations, diversity_test
from evoscope.studies.dynamic.table import agreement, bucket_pairs, judged_base, stability, table_agreement
from evoscope_engine.problems.benchmarks import BASE_TARGETS

# Of these only a base's first population keeps its own.
BULKY = ("x", "values", "formula", "curves")


def dynamic_results(session: Session, experiment: Experiment) -> Json:
    stored = select(Result.content).join(StudyPart).where(jobs_of(experiment)).order_by(StudyPart.id)
    outcomes: dict[int, list[Json]] = defaultdict(list)
    for outcome in session.scalars(stored.execution_options(yield_per=4)):
        earlier = outcomes[outcome["number"]]
        earlier.append(_slim(outcome) if earlier else outcome)
    return pool.run(analyse, experiment.spec, dict(sorted(outcomes.items())))


def analyse(settings: Json, outcomes: dict[int, list[Json]]) -> Json:
    """`outcomes` has each base's populations, in order of seed."""
    populations = {
        number: [judged_base(outcome, settings["targets"]) for outcome in repeats]
        for number, repeats in outcomes.items()
    }
    bases = [{"formula": BASE_TARGETS[number - 1].formula} | own[0] for number, own in populations.items()]
    by_seed: dict[int, list[Json]] = defaultdict(list)
    for repeats in populations.values():
        for base in repeats:
            by_seed[base["seed"]].append(_slim(base))
    rows = [stability(repeats) for repeats in populations.values()]
    lowers = settings["buckets"]
    return {
        "settings": settings,
        "notes": _shortfalls(populations),
        "bases": bases,
        "comparisons": [[lowers[closer], lowers[farther]] for closer, farther in bucket_pairs(len(lowers))],
        "agreement": table_agreement(bases),
        "repeats": [
            {"seed": seed, "agreement": table_agreement(own), "bases": own}
            for seed, own in sorted(by_seed.items())
        ],
        "stability": {
            "bases": rows,
            "verdicts": _tally([cell for row in rows for cell in row["buckets"]]),
            "closer_better": _tally([cell for row in rows for cell in row["closer_better"]]),
        },
        "distance": distance_correlations(populations),
        "diversity": diversity_test(populations),
    }


def _tally(cells: list[Json]) -> Json:
    stable = [cell for cell in cells if cell["stable"]]
    return {
        "cells": len(cells),
        "stable": len(stable),
        "stable_agreement": agreement([(cell["majority"], cell["paper_verdicts"]) for cell in stable]),
        "paper_seen": sum(cell["paper_seen"] for cell in cells),
    }


def _shortfalls(populations: dict[int, list[Json]]) -> list[str]:
    buckets = [
        (number, each) for number, own in populations.items() for base in own for each in base["buckets"]
    ]
    notes = []
    if constructed := sum(bucket["constructed"] for _, bucket in buckets):
        total = sum(len(bucket["targets"]) for _, bucket in buckets)
        notes.append(
            f"Random trees did not fill every bucket: {constructed:,} of {counted(total, 'target')} were"
            " constructed as base + c·(random tree). These contain the base, which may favour continuing."
        )
    short = [(number, bucket) for number, bucket in buckets if bucket["missing"]]
    if short:
        places = dict.fromkeys(f"base {number} at {bucket['lower']:g}" for number, bucket in short)
        missing = counted(sum(bucket["missing"] for _, bucket in short), "target")
        notes.append(f"Not filled, for want of {missing} in all: {', '.join(places)}.")
    return notes


def _slim(part: Json) -> Json:
    return {
        key: [_slim(each) for each in value] if key in ("buckets", "targets") else value
        for key, value in part.items()
        if key not in BULKY
    }
