import csv
import io
import json
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pytest
from pytest import approx

from evoscope_engine import (
    ALGORITHMS,
    DYNAMIC_BENCHMARK_GP,
    AlpsGP,
    InputError,
    OffspringSelectionGP,
    Search,
    StandardGP,
    TargetChange,
)
from evoscope_engine.ancestry import reported, tracer
from evoscope_engine.forests import forest_from_json, forest_to_json
from evoscope_engine.formulas.tree import subtrees
from evoscope_engine.kernels.forest import CONSTANT
from evoscope_engine.kernels.sources import NEW, sources_by_alignment
from tests.engine.definitions import small_problem, untimed

PROBLEM = small_problem()
CHANGING = replace(PROBLEM, changes=(TargetChange(9, np.sin(3 * PROBLEM.X[:, 0]), "sine", "reseed"),))
SMALL = StandardGP(population_size=40, generations=25, similarity_every=0)
BREEDERS = {
    "sgp": SMALL,
    "partly crossed": SMALL.changed(crossover_rate=0.6, mutation_rate=0.6, elites=0),
    "fitted": SMALL.changed(constant_iterations=2, max_length=15, generations=12),
    "plus": SMALL.changed(survival="plus"),
    "osgp": OffspringSelectionGP(population_size=30, generations=12, success_ratio=0.5, similarity_every=0),
    "alps": AlpsGP(population_size=15, generations=25, age_gap=4, similarity_every=0),
    "dynamic": DYNAMIC_BENCHMARK_GP.changed(generations=12, max_depth=6, similarity_every=0),
}


@dataclass
class Birth:
    generation: int
    parents: list
    operators: tuple
    quality: float
    valid: bool
    tree: object
    # In postfix order: each node's symbol, its number, and the ids that carried it, from its maker on.
    nodes: list


def slowly_traced(problem, algorithm, seed=1):
    """Keep every birth, and make each child from its parents by the recorded cuts."""
    search, births, records = Search(problem, algorithm, seed, trace=True), {}, []
    for record in search:
        for litter in search._context.nursery.litters:
            for place, name in enumerate(litter.ids.tolist()):
                parents = [parent for parent in litter.parents[place].tolist() if parent >= 0]
                own, brood = litter.scored.take([litter.first + place]), litter.brood
                actual = list(zip(own.forest.symbols.tolist(), own.forest.values.tolist(), strict=True))
                nodes = [None] * len(actual) if brood is None else list(births[parents[0]].nodes)
                if brood is not None and brood.cuts is not None:
                    cut, removed, branch, added, site, pruned, grown = brood.cuts[litter.first + place]
                    nodes[cut : cut + removed] = births[parents[-1]].nodes[branch : branch + added]
                    if site < 0:
                        nodes = [None if node[0] >= CONSTANT else node for node in nodes]
                    else:
                        nodes[site : site + pruned] = [None] * grown
                for node, (symbol, value) in zip(nodes, actual, strict=True):
                    assert node is None or (
                        node[0] == symbol and (node[1] == value or algorithm.constant_iterations)
                    )
                births[name] = Birth(
                    record.generation,
                    parents,
                    brood.names[brood.operators[litter.first + place]] if brood else ("random",),
                    own.quality[0],
                    not np.isnan(own.traits["spread"][0]),
                    forest_to_json(own.forest, problem.inputs)[0],
                    [
                        (*new, [*(old[2] if old else []), name])
                        for old, new in zip(nodes, actual, strict=True)
                    ],
                )
        records.append((record, search.population().individuals.ids.tolist()))
    return search, births, records


def line_of(births, name):
    line = [name]
    while births[line[0]].parents:
        line.insert(0, births[line[0]].parents[0])
    return line


def in_prefix_order(tree, nodes):
    def arranged(subtree):
        children = [arranged(child) for child in subtree[1:]] if isinstance(subtree, list) else []
        return [next(supply), *(node for child in children for node in child)]

    supply = iter(nodes)
    return arranged(tree)


def rows_of(table):
    return {int(row["id"]): row for row in csv.DictReader(io.StringIO(table))}


@pytest.mark.parametrize("problem", [PROBLEM, CHANGING], ids=["steady", "changing"])
@pytest.mark.parametrize("name", BREEDERS)
def test_ancestry_equals_that_of_a_tracer_that_keeps_everything(name, problem, monkeypatch):
    monkeypatch.setattr(tracer, "WINDOW", 2000)
    search, births, _ = slowly_traced(problem, BREEDERS[name])
    ancestry, winner = search.ancestry(), int(search._at.best.ids[0])
    nodes = in_prefix_order(births[winner].tree, births[winner].nodes)

    assert [
        (s["id"], s["generation"], s["parents"], tuple(s["operators"]), s["tree"]) for s in ancestry["steps"]
    ] == [
        (each, births[each].generation, births[each].parents, births[each].operators, births[each].tree)
        for each in line_of(births, winner)
    ]
    assert ancestry["origins"] == [
        {"generation": births[path[0]].generation, "operator": births[path[0]].operators[-1]}
        for *_, path in nodes
    ]
    assert ancestry["givers"] == len({carrier for *_, path in nodes for carrier in path})
    for piece in ancestry["pieces"]:
        path = nodes[piece["nodes"][0]][2]
        assert piece["carriers"] == len(path) and {move["id"] for move in piece["moves"]} >= {
            child for parent, child in pairwise(path) if parent != births[child].parents[0]
        }
    assert ancestry["key_steps"] or name == "dynamic"
    for step in ancestry["key_steps"]:
        child = births[step["child"]["id"]]
        assert step["gain"] == approx(child.quality - max(births[each].quality for each in child.parents))
        assert [parent["tree"] for parent in step["parents"]] == [births[each].tree for each in child.parents]
        assert (
            [] != step["passed_on"] == [n for n, node in enumerate(nodes) if step["child"]["id"] in node[2]]
        )

    ancestors, waiting = set(), [winner]
    while waiting:
        if (each := waiting.pop()) not in ancestors:
            ancestors.add(each)
            waiting += births[each].parents
    assert {
        each: (set(json.loads(row["ancestor_list"].replace("none", ""))), int(row["origin_time"]))
        for each, row in rows_of(search.ancestry("alife")).items()
    } == {each: (set(births[each].parents), births[each].generation) for each in ancestors}


@pytest.mark.parametrize("name", BREEDERS)
def test_the_series_equal_their_definitions(name):
    search, births, records = slowly_traced(CHANGING, BREEDERS[name])
    takeover = search.ancestry()["takeover"]

    for record, members in records:
        lines = [line_of(births, member) for member in members]
        common = [births[each].generation for each in set.intersection(*map(set, lines))]
        children = [
            birth
            for birth in births.values()
            if birth.generation == record.generation and birth.operators[0] not in ("random", "rescored")
        ]
        counts = Counter(parent for child in children for parent in set(child.parents))
        expected = {
            "founders": len({line[0] for line in lines}),
            "common_ancestor": max(common, default=np.nan),
            "distinct_parents": len(counts) or np.nan,
            "top_parent_share": max(counts.values()) / len(children) if children else np.nan,
        }
        for operator in search.algorithm.operators():
            outcomes = [outcome(births, child) for child in children if child.operators[-1] == operator]
            for each in ("better", "equal", "worse", "invalid"):
                expected[f"{operator}_{each}"] = outcomes.count(each) / (len(outcomes) or np.nan)
        assert {each: record.measures[each] for each in expected} == approx(expected, nan_ok=True)
        for family in takeover["families"]:
            share = np.mean([line[0] == family["founder"] for line in lines])
            assert family["shares"][record.generation] == approx(share, abs=1e-5)


def outcome(births, child):
    bar = max(births[parent].quality for parent in child.parents)
    if not child.valid:
        return "invalid"
    return (
        "equal"
        if child.quality == approx(bar, rel=1e-12, abs=0)
        else ["worse", "better"][int(child.quality > bar)]
    )


@pytest.mark.parametrize("kind", ALGORITHMS)
def test_every_algorithm_has_the_same_ancestry_traced_replayed_or_resumed(kind):
    algorithm = ALGORITHMS[kind](population_size=40, generations=8, max_seconds=None)
    traced, plain = Search(PROBLEM, algorithm, 1, trace=True), Search(PROBLEM, algorithm, 1)
    resumed, records = Search(PROBLEM, algorithm, 1), []
    while record := (resumed := Search.resume(PROBLEM, algorithm, resumed.checkpoint())).step():
        records.append(record)

    assert untimed(traced) == untimed(plain) == untimed(records)
    ancestry = traced.ancestry()
    assert ancestry == plain.ancestry() == resumed.ancestry() == json.loads(json.dumps(ancestry))
    assert len(ancestry["steps"]) > 1 and ancestry["steps"][0]["operators"] == ["random"]
    assert len(ancestry["origins"]) == len(list(subtrees(ancestry["steps"][-1]["tree"])))


def test_a_fork_shares_its_parents_ancestry_up_to_the_fork():
    parent, births, _ = slowly_traced(PROBLEM, SMALL.changed(generations=10))
    settings = SMALL.changed(mutations=["subtree"], mutation_rate=1, population_size=60, elites=0)
    fork = Search.resume(PROBLEM, settings, parent.checkpoint())
    list(fork)

    steps = Search.resume(PROBLEM, settings, fork.checkpoint()).ancestry()["steps"]

    early = [step for step in steps if step["generation"] <= 10]
    assert [step["tree"] for step in early] == [
        births[each].tree for each in line_of(births, early[-1]["id"])
    ]
    assert {step["operators"][-1] for step in steps[len(early) :]} == {"subtree"}


def test_phylotrack_loads_the_family_tree_and_finds_the_same_common_ancestor(tmp_path):
    systematics = pytest.importorskip("phylotrackpy.systematics")
    search = Search(PROBLEM, SMALL.changed(generations=60, elites=0), 1)
    *_, last = search
    (path := tmp_path / "tree.csv").write_text(table := search.ancestry("alife-tree"))

    (loaded := systematics.Systematics()).load_from_file(str(path), "id", True, True)

    assert (loaded.get_num_roots(), loaded.get_num_active()) == (last.founders, 40)
    assert loaded.get_num_taxa() == len(rows_of(table))
    assert 0 < loaded.get_mrca().get_origination_time() == last.common_ancestor


def test_an_algorithm_that_paces_itself_by_its_budget_is_replayed():
    class Paced(StandardGP):
        def advance(self, state, context):
            context.random.random(self.max_evaluations - context.evaluations)
            return super().advance(state, context)

    algorithm = Paced(population_size=20, max_evaluations=100)
    traced, replayed = (Search(PROBLEM, algorithm, 1, trace=trace) for trace in (True, False))
    assert len(list(traced)) == len(list(replayed)) > 3

    assert replayed.ancestry() == traced.ancestry()


def test_a_run_that_does_not_repeat_says_so():
    search = Search(PROBLEM, SMALL, 1)
    list(search)
    other = Search.resume(PROBLEM.with_target(PROBLEM.X[:, 1]), SMALL, search.checkpoint())

    with pytest.raises(InputError, match="no longer repeats"):
        other.ancestry()


def test_what_a_run_keeps_of_its_ancestry_does_not_grow():
    search = Search(PROBLEM, SMALL.changed(population_size=10, max_length=7, generations=1500), 1)

    assert max(len(search._at.pedigree) for _ in search) <= 2 * 11


@pytest.mark.parametrize(
    ("child", "expected"),
    [
        (["mul", 0.5, ["mul", {"x1": 1.0}, 2.0]], [NEW, 0, 1, 2, NEW]),
        (["mul", {"x1": 3.0}, ["exp", {"x3": 1.0}]], [0, -2, -3, 2]),
        ({"x1": 1.0}, [0]),
    ],
)
def test_without_cuts_nodes_are_matched_with_the_parents(child, expected):
    parents = [["mul", {"x1": 1.0}, 2.0], ["add", ["exp", {"x3": 2.0}], 1.0]]
    forests = (forest_from_json(trees, PROBLEM.inputs) for trees in ([child], parents))

    assert sources_by_alignment(*forests, np.array([[0, 1]]), False).tolist() == expected


def test_reported_parents_give_the_same_genealogy():
    reports = [
        (np.array([0.1, 0.2, 0.3]), None, None),
        (np.array([0.5, 0.3, -np.inf, 0.0]), [[1, 2], [2], [2], []], [["mix"], ["poke"], ["poke"], []]),
        (np.array([0.4, 0.9]), [[0], [0, 1]], [["poke"], ["mix", "poke"]]),
    ]
    descents = []
    for generation, report in enumerate(reports):
        state, trees = descents[-1].state if descents else None, [1.0] * report[0].size
        descents.append(reported.descend(state, generation, *report, trees))

    names = ("founders", "distinct_parents", "top_parent_share", "mix_better", "poke_equal", "poke_invalid")
    assert [descents[1].series[name] for name in names] == [3, 2, 1, 1, 0.5, 0.5]
    assert (descents[2].series["founders"], descents[2].series["common_ancestor"]) == (1, 1)
    found = tracer.Tracer(everyone=True, nodes=False)
    winner = reported.trace(enumerate(each.births for each in descents), found)
    assert found.lineage_of([winner]).quality.tolist() == [0.2, 0.3, 0.5, 0.3, 0.9]
    with pytest.raises(InputError, match="parent 7"):
        reported.descend(descents[-1].state, 3, np.zeros(1), [[7]], None, [1.0])


@pytest.mark.parametrize("selective", [True, False])
def test_a_reported_line_keeps_its_trees_and_few_others(selective):
    random, size, state, births = np.random.default_rng(0), 50, None, []
    for generation in range(60):
        mothers = random.integers(size, size=(size, 3)).min(axis=1) if selective else np.arange(size)
        parents = [[mother] for mother in mothers.tolist()] if generation else None
        # The winner is of generation 40, and its family may die out.
        quality = random.random(size) - abs(generation - 40)
        trees = [["tree é", generation * size + place, {"x 1": 0.1}] for place in range(size)]
        descent = reported.descend(state, generation, quality, parents, None, trees)
        state, births = descent.state, [*births, (generation, descent.births)]
        assert len(reported._unpacked(state)["trees"].tobytes().splitlines()) <= 3 * size

    steps = reported.story(births)["steps"]

    assert [step["tree"] for step in steps] == [["tree é", step["id"], {"x 1": 0.1}] for step in steps]
    assert len(steps) == 41
    kept = sum(len(reported._unpacked(each)["trees"].tobytes().splitlines()) for _, each in births)
    assert kept < 60 * size / 5 or not selective
