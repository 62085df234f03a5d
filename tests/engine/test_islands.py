import numpy as np
import pytest
from pydantic import ValidationError

from evoscope_engine import IslandGP, Problem, Search

PROBLEM = Problem.builtin("poly10")
SMALL = IslandGP(population_size=62, islands=3, generations=12, migration_every=4, migrants=3)


def on_islands(population, values):
    return [values[population.layer == island] for island in range(3)]


@pytest.mark.parametrize("selector", ["tournament", "lexicase"])
@pytest.mark.parametrize("migrants", [0, 3])
def test_material_crosses_between_islands_only_with_migrants(migrants, selector):
    """Without mutation, every number in a tree was drawn for one founder."""
    search = Search(PROBLEM, SMALL.changed(migrants=migrants, mutation_rate=0, selector=selector), 1)
    list(search)
    population = search.population()
    numbers = [
        set(population.take(members).individuals.forest.values) - {0}
        for members in on_islands(population, np.arange(62))
    ]
    assert bool(numbers[0] & numbers[1] or numbers[1] & numbers[2] or numbers[2] & numbers[0]) == bool(
        migrants
    )


def test_each_islands_best_replace_the_worst_of_the_next():
    def fourth(migrants):
        search = Search(PROBLEM, SMALL.changed(migrants=migrants, generations=4), 1)
        marks, population = [record.migrated for record in search], search.population()
        return marks, [sorted(own) for own in on_islands(population, population.quality())]

    (none, apart), (marks, joined) = fourth(0), fourth(3)
    assert (none, marks) == ([0] * 5, [0, 0, 0, 0, 1])
    assert joined == [sorted(apart[island][3:] + apart[island - 1][-3:]) for island in range(3)]


def test_similarity_within_and_between_islands_is_the_mean_over_those_pairs():
    search = Search(PROBLEM, SMALL, 1)
    *_, record = search
    population = search.population()
    together = population.layer == population.layer[:, None]
    matrices = {
        "genotypic": population.genotypic_matrix(),
        "shape": population.genotypic_matrix(numbers=False),
        "phenotypic": population.phenotypic_matrix(),
    }
    for name, matrix in matrices.items():
        for where, pairs in (("within", together & ~np.eye(62, dtype=bool)), ("between", ~together)):
            assert record.measures[f"{where}_{name}_similarity"] == pytest.approx(
                matrix[pairs].mean(), abs=1e-5
            )
    assert [island["size"] for island in record.layers.values()] == [20, 21, 21]
    assert (population.age, "mean_age" in record.measures, record.evaluations) == (None, False, 62 + 12 * 59)


@pytest.mark.parametrize("settings", [{"migrants": 20}, {"elites": 20}, {"population_size": 5}])
def test_what_an_island_has_no_room_for_is_refused(settings):
    with pytest.raises(ValidationError) as refusal:
        SMALL.changed(**settings)
    assert refusal.value.errors()[0]["loc"] == tuple(settings)
