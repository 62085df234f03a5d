"""One base population's row of the paper's table, and which cells are stable over several."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from evoscope.storage.models import Json
from evoscope.studies.dynamic import paper
from evoscope.studies.intervals import Measured, mean_of, median_of
from evoscope_engine.statistics.location import TAIL, Numbers

LITTLE = 0.1
RESAMPLES = 2_000
RESPONSES = ("continued", "restarted")


def relative_difference(first: Numbers | float, second: Numbers | float) -> Numbers:
    """(first − second) / the larger of the two errors; 0 if both are 0."""
    return np.asarray(np.subtract(first, second) / np.maximum(np.maximum(first, second), 1e-300))


def winner(first: float, second: float, names: tuple[str, str] = ("continue", "restart")) -> str | None:
    """Name the lower error, unless they differ by at most a tenth of the larger. None if one is unknown."""
    difference = float(relative_difference(first, second))
    if np.isnan(difference):
        return None
    return "similar" if abs(difference) <= LITTLE else names[difference > 0]


def column(targets: Sequence[Json], name: str) -> Numbers:
    return np.array([target[name] for target in targets], dtype=np.float64)


def restart_share(targets: Sequence[Json]) -> float:
    """The share of targets on which restarting wins by the 10% rule."""
    differences = relative_difference(*(column(targets, response) for response in RESPONSES))
    return float(np.mean(differences > LITTLE)) if targets else np.nan


def bucket_pairs(count: int) -> list[tuple[int, int]]:
    """The paper's order for three buckets: the outer two, the first two, the last two."""
    return sorted(combinations(range(count), 2), key=lambda pair: (pair[0] - pair[1], pair[0]))


def judged_base(outcome: Json, wanted: int) -> Json:
    """Add verdicts and intervals to what a job found."""
    number = outcome["number"]
    buckets = [_judged_bucket(number, bucket, wanted) for bucket in outcome["buckets"]]
    pairs = [(buckets[closer], buckets[farther]) for closer, farther in bucket_pairs(len(buckets))]

    def closer_better(centre: str) -> list[str | None]:
        errors = [[bucket[centre]["continued"]["value"] for bucket in pair] for pair in pairs]
        return [winner(closer, farther, ("yes", "no")) for closer, farther in errors]

    return {key: value for key, value in outcome.items() if key != "version"} | {
        "closer_better": closer_better("mean"),
        "median_closer_better": closer_better("median"),
        "paper_closer_better": [
            paper.closer_better(
                number, (closer["lower"], closer["upper"]), (farther["lower"], farther["upper"])
            )
            for closer, farther in pairs
        ],
        "buckets": buckets,
    }


def _judged_bucket(number: int, bucket: Json, wanted: int) -> Json:
    targets = bucket["targets"]
    errors = {response: column(targets, response) for response in RESPONSES}
    means = {response: _mean_error(values) for response, values in errors.items()}
    medians = {response: median_of(values) for response, values in errors.items()}
    return bucket | {
        "verdict": winner(means["continued"]["value"], means["restarted"]["value"]),
        "median_verdict": winner(medians["continued"]["value"], medians["restarted"]["value"]),
        "paper_verdicts": paper.verdicts(number, bucket["lower"], bucket["upper"]),
        "constructed": sum(target["constructed"] for target in targets),
        "missing": wanted - len(targets),
        "mean": means,
        "median": medians,
        "difference": _difference(errors["continued"], errors["restarted"]),
        "restart_share": restart_share(targets),
    }


def _resampled_means(errors: Numbers) -> Numbers:
    """All of the targets first. The same draws for every call, so that two responses stay paired."""
    draws = np.random.default_rng(0).integers(errors.size, size=(RESAMPLES, errors.size))
    return np.append(errors.mean(), errors[draws].mean(axis=1))


def _percentiles(statistics: Numbers) -> Measured:
    low, high = np.quantile(statistics[1:], [TAIL, 1 - TAIL]).tolist()
    return {"value": float(statistics[0]), "low": low, "high": high}


def _mean_error(errors: Numbers) -> Measured:
    # Errors are skewed, and Student's interval would reach below zero.
    return _percentiles(_resampled_means(errors)) if errors.size > 1 else mean_of(errors)


def _difference(continued: Numbers, restarted: Numbers) -> Measured:
    if continued.size < 2:
        return mean_of(relative_difference(continued, restarted))
    return _percentiles(relative_difference(_resampled_means(continued), _resampled_means(restarted)))


def agreement(cells: Sequence[tuple[str | None, Sequence[str]]]) -> Json:
    """Count pairs of our verdict and the paper's. `opposite`: each names a winner, and not the same."""
    compared = [(ours, theirs) for ours, theirs in cells if ours and theirs]
    return {
        "agree": sum(ours in theirs for ours, theirs in compared),
        "opposite": sum(ours not in theirs and "similar" not in (ours, *theirs) for ours, theirs in compared),
        "cells": len(compared),
    }


def table_agreement(bases: Sequence[Json]) -> Json:
    buckets = [bucket for base in bases for bucket in base["buckets"]]
    closer = [
        pair
        for base in bases
        for pair in zip(base["closer_better"], base["paper_closer_better"], strict=True)
    ]
    return {
        "verdicts": agreement([(bucket["verdict"], bucket["paper_verdicts"]) for bucket in buckets]),
        "median_verdicts": agreement([(each["median_verdict"], each["paper_verdicts"]) for each in buckets]),
        "closer_better": agreement(closer),
    }


def stability(repeats: Sequence[Json]) -> Json:
    """One base's cells over its base populations."""
    first = repeats[0]
    return {
        "number": first["number"],
        "seeds": [base["seed"] for base in repeats],
        "buckets": [
            {
                "lower": buckets[0]["lower"],
                **_over_repeats([bucket["verdict"] for bucket in buckets], buckets[0]["paper_verdicts"]),
                "difference": mean_of([bucket["difference"]["value"] for bucket in buckets]),
            }
            for buckets in zip(*(base["buckets"] for base in repeats), strict=True)
        ],
        "closer_better": [
            _over_repeats([base["closer_better"][place] for base in repeats], theirs)
            for place, theirs in enumerate(first["paper_closer_better"])
        ],
    }


def _over_repeats(verdicts: list[str | None], theirs: list[str]) -> Json:
    commonest, count = Counter(verdicts).most_common(1)[0]
    return {
        "verdicts": verdicts,
        "paper_verdicts": theirs,
        "majority": commonest if 2 * count > len(verdicts) else None,
        "stable": commonest is not None and count == len(verdicts) > 1,
        "paper_seen": any(verdict in theirs for verdict in verdicts),
    }
