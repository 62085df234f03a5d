"""Does a target's distance predict its error, and a population's similarity when restarting wins?

These tests were fixed before the study was first run. Do not adjust them to a result.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from evoscope.storage.models import Json
from evoscope.studies.dynamic.table import RESPONSES, column, relative_difference, restart_share
from evoscope.studies.intervals import mean_of
from evoscope_engine.statistics.location import Numbers
from evoscope_engine.statistics.ranks import LEVEL

SIMILARITIES = ("genotypic_similarity", "phenotypic_similarity")
# For comparison, and not among the tested hypotheses.
CONTROLS = ("best_error", "mean_length")
PERMUTATIONS = 9_999

# Each base's populations, by its number.
Populations = Mapping[int, Sequence[Json]]


def targets_of(base: Json) -> list[Json]:
    return [target for bucket in base["buckets"] for target in bucket["targets"]]


def _unit_ranks(values: Numbers) -> Numbers:
    """Centred ranks of length 1, whose dot product is Spearman's correlation. NaN if they do not vary."""
    from scipy.stats import rankdata

    centred: Numbers = rankdata(values) - (values.size + 1) / 2
    return centred / (np.linalg.norm(centred) or np.nan)


def rank_correlation(first: Numbers, second: Numbers) -> float:
    return float(_unit_ranks(first) @ _unit_ranks(second)) if first.size > 1 else np.nan


def distance_correlations(populations: Populations) -> Json:
    """Within each population over its targets; averaged over a base's populations, and then over bases."""
    names = (*RESPONSES, "difference")
    bases: list[Json] = []
    for number, repeats in populations.items():
        each = np.array([_with_distance(targets_of(base)) for base in repeats])
        bases.append({"number": number} | dict(zip(names, map(mean_of, each.T), strict=True)))
    overall = {name: mean_of([base[name]["value"] for base in bases]) for name in names}
    return {"bases": bases, "overall": overall}


def _with_distance(targets: Sequence[Json]) -> list[float]:
    continued, restarted = (column(targets, response) for response in RESPONSES)
    outcomes = continued, restarted, relative_difference(continued, restarted)
    return [rank_correlation(column(targets, "distance"), outcome) for outcome in outcomes]


def diversity_test(populations: Populations) -> Json:
    """Compare populations of the same base only, since bases differ in both similarity and outcome."""
    points = [
        {"number": number, "seed": base["seed"], "restart_share": restart_share(targets_of(base))}
        | base["at_change"]
        for number, repeats in populations.items()
        for base in repeats
    ]
    tests = {name: _within_bases(points, name) for name in SIMILARITIES + CONTROLS}
    for name in SIMILARITIES:
        # Bonferroni's correction.
        p = float(np.minimum(1, len(SIMILARITIES) * tests[name]["p"]))
        verdict = "not tested" if np.isnan(p) else "predicts" if p < LEVEL else "no evidence"
        tests[name] |= {"adjusted_p": p, "verdict": verdict}
    return {"populations": points, "predictors": tests}


def _within_bases(points: Sequence[Json], name: str) -> Json:
    known = [point for point in points if np.isfinite(column([point], name) + point["restart_share"])[0]]
    random = np.random.default_rng(0)
    observed, shuffled = [], []
    for number in dict.fromkeys(point["number"] for point in known):
        own = [point for point in known if point["number"] == number]
        predictor, outcome = _unit_ranks(column(own, name)), _unit_ranks(column(own, "restart_share"))
        if np.isfinite(correlation := float(predictor @ outcome)):
            observed.append(correlation)
            shuffled.append(random.permuted(np.tile(predictor, (PERMUTATIONS, 1)), axis=1) @ outcome)
    p = np.nan
    if observed:
        # The margin keeps rounding from hiding a permutation that ties.
        as_large = np.abs(np.sum(shuffled, axis=0)) >= abs(sum(observed)) - 1e-9
        p = (1 + int(as_large.sum())) / (1 + PERMUTATIONS)
    return {
        "within_bases": mean_of(observed),
        "bases": len(observed),
        "p": p,
        "all_populations": rank_correlation(column(known, name), column(known, "restart_share")),
    }
