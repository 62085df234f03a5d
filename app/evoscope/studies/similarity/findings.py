"""The chapter's nine findings, each as claims that can be tested.

A claim takes one number from each seed's runs, and names the range in which that number's mean must lie.
These definitions were fixed before the study was first run. Do not adjust them to a result.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from evoscope.studies.similarity.design import PROBLEMS
from evoscope.studies.similarity.runs import SETTLED_FROM, History, Values

GENOTYPIC, PHENOTYPIC = "genotypic_similarity", "phenotypic_similarity"
SIMILARITIES = {GENOTYPIC: "genotypic", PHENOTYPIC: "phenotypic"}
LAYERS = range(5)


@dataclass(frozen=True)
class Claim:
    """`statistic` gets one seed's run of each (problem, algorithm) in `runs`."""

    text: str
    runs: tuple[tuple[str, str], ...]
    statistic: Callable[..., float]
    above: float = -math.inf
    below: float = math.inf


@dataclass(frozen=True)
class Finding:
    text: str
    claims: list[Claim]


def _mean(values: Values) -> float:
    defined = values[np.isfinite(values)]
    return float(defined.mean()) if defined.size else math.nan


def _level(measure: str, run: History) -> float:
    return _mean(run.settled(measure))


def _early_rise(run: History) -> float:
    return _level(GENOTYPIC, run) - float(run.whole[GENOTYPIC][0])


def _drift(run: History) -> float:
    earlier, later = np.array_split(run.settled(GENOTYPIC), 2)
    return _mean(later) - _mean(earlier)


def _extra_variation(run: History) -> float:
    return float(run.settled(PHENOTYPIC).std() - run.settled(GENOTYPIC).std())


def _level_lead(measure: str, run: History, other: History) -> float:
    return _level(measure, run) - _level(measure, other)


def _late(measure: str, run: History) -> float:
    return _mean(run.late(measure))


def _late_lead(measure: str, run: History, standard: History) -> float:
    return _late(measure, run) - _level(measure, standard)


def _gain_lead(measure: str, run: History, standard: History) -> float:
    until = min(run.last, standard.last)
    return run.gain(measure, until) - standard.gain(measure, until)


def _quality_gap(run: History) -> float:
    return _mean((run.whole["best_quality"] - run.whole["mean_quality"])[run.last // 2 :])


def _closing_lead(measure: str, run: History, standard: History) -> float:
    return _mean(run.closing(measure)) - _mean(standard.closing(measure))


def _complete(cycles: Values) -> Values:
    """Leave out the places in the cycle at which the layer never has two members, then cycles with gaps."""
    cycles = cycles[:, np.isfinite(cycles).any(axis=0)]
    return cycles[np.isfinite(cycles).all(axis=1)]


def periodicity(cycles: Values) -> float:
    """The share of the variation within cycles that the place in the cycle explains; 0 is chance."""
    cycles = _complete(cycles)
    if min(cycles.shape) < 2:
        return math.nan
    centred = cycles - cycles.mean(axis=1, keepdims=True)
    if not centred.any():
        return 0.0
    explained, chance = centred.mean(axis=0).var() / centred.var(), 1 / len(cycles)
    return float((explained - chance) / (1 - chance))


def rise_per_cycle(cycles: Values) -> float:
    """The mean cycle's least-squares slope, times the generations from its first to its last."""
    shape = np.array([_mean(place) for place in cycles.T])
    places = np.flatnonzero(np.isfinite(shape))
    return float(np.polyfit(places, shape[places], 1)[0] * (len(shape) - 1)) if places.size > 1 else math.nan


def _low_periodicity(measure: str, run: History) -> float:
    return float(np.mean([periodicity(run.cycles(measure, layer)) for layer in LAYERS[:2]]))


def _periodicity_lead(measure: str, run: History) -> float:
    high = np.mean([periodicity(run.cycles(measure, layer)) for layer in LAYERS[-2:]])
    return _low_periodicity(measure, run) - float(high)


def _layer_rise(measure: str, layer: int, run: History) -> float:
    return rise_per_cycle(run.cycles(measure, layer))


def _genotypic_gain_lead(run: History) -> float:
    return run.gain(GENOTYPIC, SETTLED_FROM) - run.gain(PHENOTYPIC, SETTLED_FROM)


def _on_each_problem(
    text: str, algorithms: str, statistic: Callable[..., float], **bounds: float
) -> Iterator[Claim]:
    for problem, title in PROBLEMS.items():
        runs = tuple((problem, algorithm) for algorithm in algorithms.split())
        yield Claim(f"{title}: {text}", runs, statistic, **bounds)


def _for_each_similarity(
    text: str, algorithms: str, statistic: Callable[..., float], **bounds: float
) -> Iterator[Claim]:
    for measure, name in SIMILARITIES.items():
        yield from _on_each_problem(text.format(name), algorithms, partial(statistic, measure), **bounds)


_TOWER_AND_POLY10 = ("tower", "sgp"), ("poly10", "sgp")

FINDINGS = [
    Finding(
        "Standard GP's genotypic similarity rises early, then stays near 0.35 on both problems.",
        [
            *_on_each_problem(
                "settled genotypic similarity", "sgp", partial(_level, GENOTYPIC), above=0.30, below=0.42
            ),
            *_on_each_problem("its rise since generation 0", "sgp", _early_rise, above=0),
            *_on_each_problem("its drift once settled", "sgp", _drift, above=-0.05, below=0.05),
        ],
    ),
    Finding(
        "In standard GP, phenotypic similarity varies more than genotypic similarity.",
        [*_on_each_problem("settled variation, phenotypic − genotypic", "sgp", _extra_variation, above=0)],
    ),
    Finding(
        "Standard GP has higher phenotypic similarity and mean quality on Tower than on Poly-10.",
        [
            Claim(
                f"Settled {name}, Tower − Poly-10", _TOWER_AND_POLY10, partial(_level_lead, measure), above=0
            )
            for measure, name in ((PHENOTYPIC, "phenotypic similarity"), ("mean_quality", "mean quality"))
        ],
    ),
    Finding(
        "Offspring selection raises both similarities faster and higher: genotypic to about 0.5,"
        " phenotypic towards 1.",
        [
            *_on_each_problem(
                "late genotypic similarity", "osgp", partial(_late, GENOTYPIC), above=0.45, below=0.68
            ),
            *_on_each_problem("late phenotypic similarity", "osgp", partial(_late, PHENOTYPIC), above=0.95),
            *_for_each_similarity(
                "late {} similarity − standard GP's settled", "osgp sgp", _late_lead, above=0
            ),
            *_for_each_similarity("{} gain − standard GP's", "osgp sgp", _gain_lead, above=0),
        ],
    ),
    Finding(
        "Under offspring selection, mean and best quality almost coincide.",
        [*_on_each_problem("best − mean quality in the second half", "osgp", _quality_gap, below=0.05)],
    ),
    Finding(
        "ALPS reaches a better best quality than standard GP, with a lower mean quality.",
        [
            *_on_each_problem(
                "closing best quality − standard GP's",
                "alps sgp",
                partial(_closing_lead, "best_quality"),
                above=0,
            ),
            *_on_each_problem(
                "closing mean quality − standard GP's",
                "alps sgp",
                partial(_closing_lead, "mean_quality"),
                below=0,
            ),
        ],
    ),
    Finding(
        "Similarity in ALPS follows the reseeding of layer 0: clearly in low layers, less so in high ones.",
        [
            *_for_each_similarity("{} periodicity of layers 0 and 1", "alps", _low_periodicity, above=0.5),
            *_for_each_similarity(
                "{} periodicity, layers 0 and 1 − 3 and 4", "alps", _periodicity_lead, above=0
            ),
        ],
    ),
    Finding(
        "Between reseedings each layer of ALPS behaves like standard GP: its similarity rises.",
        [
            claim
            for layer in LAYERS
            for measure, name in SIMILARITIES.items()
            for claim in _on_each_problem(
                f"{name} rise per cycle in layer {layer}",
                "alps",
                partial(_layer_rise, measure, layer),
                above=0,
            )
        ],
    ),
    Finding(
        "In standard GP on Poly-10, genotypic similarity rises faster than phenotypic similarity.",
        [
            Claim(
                "Poly-10: gain up to generation 100, genotypic − phenotypic",
                (("poly10", "sgp"),),
                _genotypic_gain_lead,
                above=0,
            )
        ],
    ),
]
