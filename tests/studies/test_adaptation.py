import json

import numpy as np
import pytest
from pydantic import ValidationError

from evoscope_engine.adaptation import responses as adaptation
from evoscope_engine.adaptation.design import DynamicDesign
from evoscope_engine.adaptation.responses import Adaptation
from evoscope_engine.adaptation.targets import base_problem, draw_targets
from evoscope_engine.algorithms.standard import DYNAMIC_BENCHMARK_GP
from evoscope_engine.errors import InputError
from evoscope_engine.formulas.evaluate import evaluate_tree
from evoscope_engine.formulas.parser import parse_formula
from evoscope_engine.measures.population import Population

RANGES = DynamicDesign().ranges
SMALL = DynamicDesign(targets=3, base_generations=4, generations=5, attempts=4000)


def drawn(base, count=20, attempts=4000, construct=True):
    problem = base_problem(base)
    random = np.random.default_rng(1)
    return problem, draw_targets(problem, DYNAMIC_BENCHMARK_GP, RANGES, count, random, attempts, construct)


def finished(work):
    while not work.done:
        work.step()
    return work


def test_the_default_buckets_are_the_papers():
    assert RANGES == [(0.25, 0.35), (0.75, 0.85), (1.25, 1.35)]


@pytest.mark.parametrize("base", range(1, 14))
def test_targets_lie_in_their_buckets_differ_and_follow_their_formulas(base):
    problem, targets = drawn(base)

    assert [target.bucket for target in targets] == [0] * 20 + [1] * 20 + [2] * 20
    assert len({tuple(target.values.round(7)) for target in targets}) == 60
    for target in targets:
        lower, upper = RANGES[target.bucket]
        distance = sum((a - b) ** 2 for a, b in zip(target.values, problem.y, strict=True)) / len(problem.y)
        assert target.distance == pytest.approx(distance)
        assert lower <= target.distance < upper
    # Some trees, such as sin(exp(exp(x))), magnify the last bit, so not every one can match.
    matching = [
        np.allclose(
            evaluate_tree(parse_formula(target.formula, ["x"]), problem.columns()),
            target.values - problem.y * target.constructed,
        )
        for target in targets
    ]
    assert sum(matching) >= 55


def test_construction_only_fills_what_random_trees_left_empty():
    sampled, filled = drawn(4, construct=False)[1], drawn(4)[1]

    assert len(sampled) < 60
    assert [each.formula for each in filled if not each.constructed] == [each.formula for each in sampled]
    assert not any(target.constructed for target in drawn(7, count=3)[1])


def test_every_continuation_starts_from_the_one_base_population():
    work = finished(Adaptation.begin(SMALL, 1, 2))
    origin = Population.from_checkpoint(work.origin, work.problem)
    outputs = origin.outputs()

    assert origin.generation == 4
    assert sum(continued[0] != restarted[0] for continued, restarted in work.curves) > 4
    assert work.at_change["genotypic_similarity"] == pytest.approx(origin.genotypic_similarity())
    for target, (continued, restarted) in zip(work.targets, work.curves, strict=True):
        assert continued[0] == pytest.approx(np.nanmin(((outputs - target.values) ** 2).mean(axis=1)))
        assert len(continued) == len(restarted) == 6
        assert (np.diff([continued, restarted]) <= 0).all()


def test_mean_fitness_averages_the_generations_after_the_change():
    work = finished(Adaptation.begin(SMALL, 1, 6))
    bucket = work.outcome()["buckets"][1]
    curves = np.array(work.curves[3:6])

    assert [each["continued"] for each in bucket["targets"]] == pytest.approx(
        curves[:, 0, 1:].sum(axis=1) / 5
    )
    assert [each["restarted"] for each in bucket["targets"]] == pytest.approx(
        curves[:, 1, 1:].sum(axis=1) / 5
    )
    assert bucket["curves"]["restarted"]["median"] == pytest.approx(np.median(curves[:, 1], axis=0))


def test_resuming_after_every_step_changes_nothing():
    work = Adaptation.begin(SMALL, 3, 10)
    while not work.done:
        work = Adaptation.resume(SMALL, 3, 10, work.checkpoint())
        work.step()

    assert json.dumps(work.outcome()) == json.dumps(finished(Adaptation.begin(SMALL, 3, 10)).outcome())
    assert work.at_change != Adaptation.begin(SMALL, 4, 10).at_change


def test_a_newer_checkpoint_is_refused(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(adaptation, "FORMAT_VERSION", 2)
        checkpoint = Adaptation.begin(SMALL, 1, 1).checkpoint()

    with pytest.raises(InputError, match="newer"):
        Adaptation.resume(SMALL, 1, 1, checkpoint)


def test_buckets_may_touch_but_not_overlap():
    assert DynamicDesign(buckets=(0.2, 0.3)).ranges == [(0.2, 0.3), (0.3, 0.4)]
    for settings in ({"buckets": (0.2, 0.25)}, {"buckets": (1, 0.5)}, {"bucket_width": 0.6}):
        with pytest.raises(ValidationError, match="buckets"):
            DynamicDesign(**settings)
