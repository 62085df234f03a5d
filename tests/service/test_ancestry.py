import pytest
from sqlalchemy import update

from evoscope.analysis.ancestry import tracing
from evoscope.base import pool
from evoscope.runs.recent import Recent
from evoscope.storage.models import Run
from evoscope_engine import Problem, Search, StandardGP
from tests.support.servers import spec

FIGURES = (
    "tree",
    "steps",
    "takeover",
    "founders",
    "ancestor",
    "success",
    "outcomes",
    "parents",
    "top-parent",
)


@pytest.fixture(scope="module")
def expected():
    search = Search(Problem.builtin("poly10"), StandardGP(population_size=40, generations=20), 1)
    list(search)
    return search


def test_a_run_tells_its_ancestry_as_the_library_does(shared_lab, expected, monkeypatch):
    _, [run] = shared_lab.complete(spec(generations=20))

    table = shared_lab.api.get(f"/runs/{run}/ancestry", params={"format": "alife"})
    assert table.text == expected.ancestry("alife") and "text/csv" in table.headers["content-type"]
    monkeypatch.setattr(tracing, "_replay", None)
    assert shared_lab.get(f"/runs/{run}/ancestry") == expected.ancestry()
    page = shared_lab.pages.get(f"/runs/{run}/ancestry", params={"node": 0}).text
    assert "How the ringed piece travelled" in page and 'id="tracing"' not in page
    for name in FIGURES:
        assert shared_lab.get(f"/runs/{run}/ancestry/figures/{name}", node=1)["data"]
        assert shared_lab.api.get(f"/runs/{run}/ancestry/figures/{name}?format=csv").is_success


def test_a_run_that_changed_hands_is_replayed_and_so_is_its_fork(shared_lab, expected):
    _, [run] = shared_lab.launch(spec(generations=20, snapshot_every=10))
    assert shared_lab.api.get(f"/runs/{run}/ancestry").status_code == 404
    for _ in range(3):
        shared_lab.work_once(stopping=True)
    assert shared_lab.get(f"/runs/{run}/ancestry")["generation"] == 2
    shared_lab.work()

    assert 'id="tracing"' in shared_lab.pages.get(f"/runs/{run}/ancestry").text
    assert shared_lab.get(f"/runs/{run}/ancestry/progress") == {"share": 1}
    assert 'id="tracing"' not in shared_lab.pages.get(f"/runs/{run}/ancestry").text
    assert shared_lab.get(f"/runs/{run}/ancestry") == expected.ancestry()

    fork = shared_lab.call("POST", f"/runs/{run}/fork", {"generation": 10, "settings": {"mutation_rate": 1}})
    shared_lab.work()
    steps = shared_lab.get(f"/runs/{fork['id']}/ancestry")["steps"]
    assert all(len(step["operators"]) == 2 for step in steps if step["generation"] > 10)
    assert any(step["operators"] == ["crossover"] for step in steps)


def test_a_script_waits_out_the_replay_of_a_cancelled_run_which_is_then_stored(shared_lab, monkeypatch):
    _, [run] = shared_lab.launch(spec(generations=20))
    for _ in range(4):
        shared_lab.work_once(stopping=True)
    shared_lab.call("POST", f"/runs/{run}/cancel")
    search = Search(Problem.builtin("poly10"), StandardGP(population_size=40, generations=3), 1)
    list(search)
    slices = []

    def slowly(function, *arguments):
        """Each slice is one generation, uses up the request's time, and is crowded out of the cache."""
        slices.append(pool._request.get().seconds_left)
        pool._request.get().deadline = 0
        monkeypatch.setattr(tracing, "_works", Recent(8))
        return function(*arguments)

    monkeypatch.setattr(tracing, "SLICE_SECONDS", 0)
    monkeypatch.setattr(pool, "run", slowly)

    assert shared_lab.get(f"/runs/{run}/ancestry") == search.ancestry()
    assert len(slices) == 4 and all(slices)
    monkeypatch.setattr(tracing, "_replay", None)
    assert shared_lab.get(f"/runs/{run}/ancestry") == search.ancestry()


def test_a_run_of_the_first_release_says_what_it_lacks(shared_lab):
    _, [run] = shared_lab.complete(spec(generations=1))
    with shared_lab.database.begin() as session:
        session.execute(update(Run).where(Run.id == run).values(latest={"best_quality": 0.5}))

    answer = shared_lab.api.get(f"/runs/{run}/ancestry")

    assert answer.status_code == 404 and "release 1.0.0" in answer.json()["detail"]
    assert "neither parents nor operators" in shared_lab.pages.get(f"/runs/{run}/ancestry").text


def test_another_engines_parents_give_what_they_allow(shared_lab):
    run = shared_lab.call("POST", "/tracked-runs", {"name": "Theirs", "X": [[1], [2], [4]], "y": [1, 2, 3]})[
        "id"
    ]
    trees = [{"x1": 1.0}, 2.0, 3.0]
    shared_lab.call("POST", f"/runs/{run}/generations", {"trees": trees, "fitness": [3, 2, 1]})
    assert "reported no parents" in shared_lab.pages.get(f"/runs/{run}/ancestry").text
    report = {"trees": trees, "fitness": [2, 0.5, 4], "parents": [[1], [1, 2], [1]], "operators": ["<b>"] * 3}
    shared_lab.call("POST", f"/runs/{run}/generations", report)

    steps = shared_lab.get(f"/runs/{run}/ancestry")["steps"]

    assert [(step["id"], step["parents"]) for step in steps] == [(1, []), (4, [1, 2])]
    assert [step["tree"] for step in steps] == [2.0, 2.0]
    assert shared_lab.get(f"/runs/{run}/series")["<b>_better"][-1] == pytest.approx(1 / 3)
    page = shared_lab.pages.get(f"/runs/{run}/ancestry").text
    assert "single nodes cannot be traced" in page and "What happened in them" in page and "<b>" not in page
    for name in FIGURES[1:]:
        assert shared_lab.get(f"/runs/{run}/ancestry/figures/{name}")["data"]
    assert shared_lab.api.get(f"/runs/{run}/ancestry?format=alife").text.count("\n") == 4
