"""The rules, on series whose story is known because it was written here."""

import numpy as np
import pytest

from evoscope_engine.insight.explain import explain
from evoscope_engine.insight.period import Circumstances

G = np.arange(201.0)
RISING = np.interp(G, [0, 200], [0.1, 0.9])


def step(at, before, after):
    return np.where(at > G, before, after)


def explained(circumstances=None, length=None, **own):
    series = {
        "generation": G,
        "best_quality": RISING,
        "genotypic_similarity": 0 * G + 0.35,
        "phenotypic_similarity": 0 * G + 0.4,
        "mean_length": 0 * G + 20,
        "best_length": 0 * G + 20,
        **own,
    }
    return explain(
        {name: values[:length] for name, values in series.items()}, circumstances or Circumstances()
    )


def found(explanation):
    return {each.kind: each.generation for each in explanation.findings if each.status == "found"}


def finding(explanation, kind):
    return next(each for each in explanation.findings if each.kind == kind)


def test_a_healthy_run_has_no_findings():
    [run] = explained(test_r2=RISING - 0.1)
    assert (run.verdict, found(run)) == ("improving", {})


@pytest.mark.parametrize(("name", "level"), [("genotypic_similarity", 0.6), ("phenotypic_similarity", 0.95)])
def test_a_collapse_with_a_stall_is_premature_unless_the_run_is_solved(name, level):
    collapse = {name: step(30, 0.2, level)}
    [stuck] = explained(best_quality=step(40, 0.2, 0.5), **collapse)
    [solved] = explained(best_quality=step(40, 0.2, 0.9999), **collapse)
    [content] = explained(Circumstances(target_quality=0.5), best_quality=step(40, 0.2, 0.5), **collapse)

    assert (stuck.verdict, found(stuck)) == ("premature", {"collapse": 30, "stall": 40})
    assert (solved.verdict, found(solved)) == ("solved", {"collapse": 30, "solved": 40})
    assert content.verdict == "solved"


def test_a_collapse_long_after_the_stall_is_not_blamed_for_it():
    [run] = explained(best_quality=step(20, 0.2, 0.5), genotypic_similarity=step(150, 0.2, 0.6))
    assert run.verdict == "stalled"


def test_a_collapse_that_passes_is_told_apart_from_the_one_that_lasts():
    early = step(10, 0.2, 0.7) - step(30, 0, 0.5)
    [run] = explained(genotypic_similarity=early, best_quality=step(40, 0.2, 0.5))
    assert (run.verdict, finding(run, "collapse").status) == ("stalled", "passed")
    assert found(explained(genotypic_similarity=early + step(120, 0, 0.5))[0]) == {"collapse": 120}


def test_layers_are_judged_over_whole_cycles_and_by_the_best_trees_length():
    series = {
        "genotypic_similarity": G % 40 / 40 * 0.8,
        "mean_length": 10 + G / 4,
        "best_quality": 0 * G + 0.5,
    }
    assert found(explained(**series)[0]).keys() == {"collapse", "stall", "bloat"}
    assert found(explained(Circumstances(cycle=40), **series)[0]) == {"stall": 0}


def test_sparse_or_absent_similarity():
    sparse = np.where(G % 25 == 0, step(60, 0.2, 0.7), np.nan)
    assert found(explained(genotypic_similarity=sparse)[0]) == {"collapse": 75}
    [run] = explained(genotypic_similarity=G * np.nan, phenotypic_similarity=G * np.nan, best_quality=0 * G)
    assert (run.verdict, finding(run, "collapse").status) == ("stalled", "unknown")
    assert "diverse" not in run.summary


def test_each_target_is_judged_alone():
    first, second = explained(
        Circumstances(unfinished=True),
        target_changed=1.0 * (G == 100),
        best_quality=step(100, step(20, 0.3, 1), RISING - 0.3),
        test_r2=step(100, 1, 0.2),
        genotypic_similarity=step(50, 0.2, 0.8),
    )
    assert (first.last, first.verdict, first.provisional) == (99, "solved", False)
    assert (second.first, second.verdict, second.provisional) == (100, "improving", True)
    assert found(second) == {"collapse": 100}
    assert "already low" in finding(second, "collapse").title


@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_errors_are_judged_against_the_targets_variance(scale):
    def verdict(error):
        error = error * scale
        return explained(Circumstances(variances=[scale]), best_error=error, best_quality=-error)[0].verdict

    assert verdict(step(40, 5, 0.3)) == "stalled"
    assert verdict(step(40, 5, 1e-5)) == "solved"
    assert verdict(step(5, np.nan, 1 - RISING)) == "improving"
    assert verdict(G * np.nan) == "undecided"


def test_without_elites_the_best_so_far_counts():
    assert found(explained(best_quality=step(50, 0.2, 0.6) - step(51, 0, 0.1))[0]) == {"stall": 50}


def test_growth_counts_only_without_gain():
    assert found(explained(mean_length=10 + G / 4)[0]) == {}
    assert found(explained(mean_length=10 + G / 4, best_quality=step(50, 0.2, 0.6))[0])["bloat"] == 50


@pytest.mark.parametrize(
    ("before", "after", "fell"), [(0.6, 0.5, 1), (0.6, 0.57, 0), (0.99, 0.97, 1), (0.6, np.nan, 1)]
)
def test_a_fall_in_test_quality_is_dated_from_its_peak(before, after, fell):
    assert found(explained(test_r2=step(80, before, after))[0]) == ({"overfitting": 79} if fell else {})


@pytest.mark.parametrize("length", [1, 2, 9, 10, 20])
def test_a_young_run_is_not_judged(length):
    [run] = explained(Circumstances(unfinished=True), length, best_quality=0 * G)
    assert (run.verdict, run.provisional, found(run)) == ("undecided", True, {})


def test_an_archive_of_good_trees_is_not_a_collapse():
    [run] = explained(Circumstances(archive=True), phenotypic_similarity=0 * G + 1, best_quality=0 * G + 0.9)
    assert (run.verdict, found(run)) == ("stalled", {"stall": 0})


def test_a_collapse_in_the_last_window_is_not_called_diversity_held():
    [run] = explained(length=13, phenotypic_similarity=np.interp(G, [0, 3, 5], [0, 0.6, 0.98]))
    assert finding(run, "collapse").title == "Diversity collapsed at generation 5"


def test_a_curve_that_ends_above_the_line_is_never_called_diverse():
    [run] = explained(phenotypic_similarity=step(197, 0.2, 0.95), best_quality=0 * G + 0.5)
    assert finding(run, "collapse").title == "Diversity may be collapsing"
    assert "since generation 197" in finding(run, "collapse").text
    assert "diverse" not in run.summary


def test_rounding_does_not_carry_a_number_across_its_threshold():
    [run] = explained(phenotypic_similarity=0 * G + 0.8996, best_quality=0 * G + 0.99897)
    assert "phenotypic 0.8996" in finding(run, "collapse").text
    assert (run.verdict, "R² 0.99897" in run.summary) == ("stalled", True)


def test_a_run_that_has_been_level_for_a_while_is_not_called_improving():
    [run] = explained(length=41, best_quality=step(22, 0.2, 0.5))
    assert run.verdict == "undecided"
    assert "generation 22, and a stall takes 20" in run.summary
    assert explained(length=41, best_quality=step(35, 0.2, 0.5))[0].verdict == "improving"


def test_a_short_target_is_told_what_it_lacks():
    _, short = explained(length=60, target_changed=1.0 * (G == 40))
    assert "It takes 21 generations, and there are only 20, from 40 to 59." in short.summary


def test_a_search_that_gave_up_has_stalled_however_recent_its_last_gain():
    [run] = explained(Circumstances(exhausted=True), length=8, best_quality=step(7, 0.2, 0.5))
    assert (run.verdict, found(run)) == ("stalled", {"stall": 7})


def test_fitted_constants_are_judged_by_shape_and_not_at_all_without_it():
    fitted, numbers = Circumstances(fits_constants=True), {"genotypic_similarity": 0 * G + 0.02}
    [alike] = explained(fitted, shape_similarity=step(30, 0.3, 0.8), **numbers)
    [varied] = explained(fitted, shape_similarity=0 * G + 0.45, **numbers)
    [older] = explained(fitted, **numbers)

    assert (found(alike), finding(alike, "collapse").series) == ({"collapse": 30}, "shape_similarity")
    assert "shape 0.45" in finding(varied, "collapse").text
    assert finding(older, "collapse").status == "unknown"


def test_a_run_without_outputs_is_judged_on_structure_alone():
    [run] = explain({"generation": 5 * G, "genotypic_similarity": step(30, 0.2, 0.7)}, Circumstances())
    assert (run.verdict, found(run)) == ("undecided", {"collapse": 150})
    assert "outputs" in run.summary


def test_on_random_stories_the_sentences_agree_with_the_curves_and_each_other():
    random = np.random.default_rng(0)
    for _ in range(400):
        knots = np.sort(random.uniform(0, 60, 4))
        similarity = np.interp(G, knots, random.uniform(0.5, 1.1, 4)).clip(max=1)
        quality = np.interp(G, knots, np.sort(random.uniform(0, 1, 4)))
        length, circumstances = int(random.integers(1, 80)), Circumstances(exhausted=random.random() < 0.2)
        [run] = explained(circumstances, length, phenotypic_similarity=similarity, best_quality=quality)
        diversity, progress = run.findings[:2]

        if diversity.status in ("absent", "passed"):
            assert max(similarity[length - 1], similarity[length - 10 : length].mean()) < 0.9
        if diversity.status in ("found", "passed"):
            assert similarity[diversity.generation] >= 0.9
        if run.verdict == "improving":
            assert 1 - quality[length - 1] < 0.98 * (1 - quality[length - 12])
        assert (run.verdict in ("stalled", "premature")) == ("stall" in found(run))
        assert (run.verdict == "undecided") == (progress.status == "unknown")
        assert "nan" not in " ".join(each.text for each in run.findings)


def test_a_common_ancestor_is_dated_from_when_it_came_to_stay():
    born = np.select([G < 10, G < 20, G < 31, G < 100], [np.nan, 3, np.nan, 12], 80)
    [run] = explained(common_ancestor=born, founders=np.where(np.isnan(born), 4.0, 1))
    [several] = explained(common_ancestor=G * np.nan, founders=0 * G + 4)

    assert found(run) == {"ancestor": 31}
    assert "one tree born in generation 12" in finding(run, "ancestor").text
    assert "from 4 random trees" in finding(several, "ancestor").text
    assert "ancestor" not in [each.kind for each in explained()[0].findings]
