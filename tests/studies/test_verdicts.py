"""The verdicts on made-up histories, whose right answers are known."""

import math

import numpy as np
import pytest
from scipy import stats

from evoscope.studies.similarity.findings import GENOTYPIC, PHENOTYPIC, periodicity, rise_per_cycle
from evoscope.studies.similarity.runs import History
from evoscope.studies.similarity.verdicts import judge_findings, verdict_of

GENERATIONS = np.arange(401.0)
SAW = GENERATIONS % 20 / 19


def world(problems=("poly10", "tower"), seeds=6, **changes):
    """As the chapter describes it, but for `changes`."""
    facts = {
        "level": 0.35, "wobble": 0.05, "tower_lead": 0.1, "converged": 0.99, "gap": 0.01, "alps_best": 0.95,
        "low_noise": 0.002, "top_rise": 0.02, "phenotypic_pace": 40,
    } | changes  # fmt: skip
    random = np.random.default_rng(0)

    def columns(generation, genotypic, phenotypic, best=0.8, mean=0.4, noise=0.002):
        values = {GENOTYPIC: genotypic, PHENOTYPIC: phenotypic, "best_quality": best, "mean_quality": mean}
        noisy = {name: each + random.normal(0, noise, len(generation)) for name, each in values.items()}
        return {"generation": generation} | noisy

    def history(problem, algorithm):
        lead = facts["tower_lead"] * (problem == "tower")
        if algorithm == "sgp":
            genotypic = facts["level"] * (1 - np.exp(-GENERATIONS / 10))
            phenotypic = (0.3 + lead) * np.minimum(GENERATIONS / facts["phenotypic_pace"], 1)
            phenotypic += facts["wobble"] * np.sin(GENERATIONS)
            whole = columns(GENERATIONS, genotypic, phenotypic, mean=0.4 + lead)
            whole[GENOTYPIC] += 0.01 * np.sin(GENERATIONS)
            return History(whole)
        if algorithm == "osgp":
            rise = np.minimum(GENERATIONS[:40] / 5, 1)
            return History(
                columns(GENERATIONS[:40], 0.55 * rise, facts["converged"] * rise, 0.8, 0.8 - facts["gap"])
            )
        rises, noises = [0.2, 0.1, 0.05, 0.02, facts["top_rise"]], [facts["low_noise"]] * 2 + [0.01] * 3
        layers = {
            layer: columns(GENERATIONS[opens:], rise * SAW[opens:], rise * SAW[opens:], noise=noise)
            for layer, (opens, rise, noise) in enumerate(
                zip([0, 20, 40, 80, 160], rises, noises, strict=True)
            )
        }
        return History(columns(GENERATIONS, 0.1, 0.1, facts["alps_best"], 0.2), layers, 20)

    return {
        (problem, algorithm): {seed: history(problem, algorithm) for seed in range(seeds)}
        for problem in problems
        for algorithm in ("sgp", "osgp", "alps")
    }


def verdicts(histories):
    return [finding["verdict"] for finding in judge_findings(histories)]


def test_all_nine_hold_in_the_chapters_world():
    assert verdicts(world()) == ["holds"] * 9


@pytest.mark.parametrize(
    ("number", "change"),
    [
        (1, {"level": 0.45}),
        (2, {"wobble": 0}),
        (3, {"tower_lead": -0.1}),
        (4, {"converged": 0.8}),
        (5, {"gap": 0.2}),
        (6, {"alps_best": 0.7}),
        (7, {"low_noise": 0.06}),
        (8, {"top_rise": -0.02}),
        (9, {"phenotypic_pace": 1, "level": 0.31}),
    ],
)
def test_each_finding_fails_alone_where_its_fact_is_changed(number, change):
    expected = ["holds"] * 9
    expected[number - 1] = "does not hold"

    assert verdicts(world(**change)) == expected


def test_a_finding_shows_its_worst_claim_with_students_interval():
    finding = judge_findings(world(converged=0.8))[3]
    values = finding["claims"][2]["values"]

    assert finding["claim"] == "Poly-10: late phenotypic similarity"
    assert finding["value"] == pytest.approx(0.8, abs=0.01)
    interval = stats.t.interval(0.95, 5, np.mean(values), stats.sem(values))
    assert (finding["low"], finding["high"]) == pytest.approx(interval)


def test_nothing_holds_for_want_of_evidence():
    assert verdicts(world(problems=["poly10"])) == ["inconclusive"] * 8 + ["holds"]
    assert verdicts(world(seeds=1)) == ["inconclusive"] * 9


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (0.31, 0.41, "holds"),
        (0.29, 0.35, "inconclusive"),
        (0.2, 0.5, "inconclusive"),
        (0.1, 0.3, "does not hold"),
        (0.43, 0.5, "does not hold"),
        (math.nan, math.nan, "inconclusive"),
    ],
)
def test_the_whole_interval_decides(low, high, verdict):
    assert verdict_of({"value": 0.33, "low": low, "high": high}, 0.30, 0.42) == verdict


def test_periodicity_is_one_for_a_repeat_and_zero_for_chance():
    random = np.random.default_rng(0)
    repeating = np.arange(20.0) + random.normal(size=(25, 1))
    repeating[:, 0] = np.nan

    assert periodicity(repeating) == pytest.approx(1)
    assert rise_per_cycle(repeating) == pytest.approx(19)
    walks = [periodicity(random.normal(size=(3, 20)).cumsum(axis=1)) for _ in range(300)]
    assert np.mean(walks) == pytest.approx(0, abs=0.05)


def test_cycles_begin_at_reseedings_in_the_second_half():
    layer = {"generation": GENERATIONS[160:], "age": GENERATIONS[160:]}
    cycles = History({"generation": GENERATIONS}, {4: layer}, 20).cycles("age", 4)

    assert cycles[:, 0].tolist() == list(range(200, 400, 20))
    assert cycles[-1, -1] == 399
