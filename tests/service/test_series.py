"""Storing series in blocks, and reading only what is new."""

import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from sqlalchemy import func, select

from evoscope.storage import blocks, kept_series, series
from evoscope.storage.models import SeriesBlock
from tests.support.servers import spec


def empty_runs(lab, count=1):
    experiment, runs = lab.launch(spec(seeds=range(count)))
    lab.call("POST", f"/experiments/{experiment}/cancel")
    return runs


def stored(session, run, what):
    return session.scalar(select(what).where(SeriesBlock.run_id == run))


@pytest.mark.parametrize("density", [0.1, 0.9])
def test_series_read_back_at_every_moment_whatever_their_batches_and_names(shared_lab, monkeypatch, density):
    monkeypatch.setattr(series, "BLOCK_GENERATIONS", 32)
    monkeypatch.setattr(series, "MAX_SMALL_BLOCKS", 4)
    monkeypatch.setattr(blocks, "DEFLATED_GENERATIONS", 20)
    run, *forks = empty_runs(shared_lab, 4)
    random = np.random.default_rng(1)
    rows = [
        {"generation": g}
        | {name: random.normal() for name in "abcdefgh"[: g // 9] if random.random() < density}
        for g in range(100)
    ]
    cuts = [0, *range(1, 20), 25, 70, 71, 72, 95, 96, 98, 100]

    with shared_lab.database.begin() as session:
        for start, stop in pairwise(cuts):
            series.append(session, run, {series.WHOLE: series.columns_of(rows[start:stop])})
            expected = series.columns_of(rows[:stop])
            names = None if start > 71 else {"abc"[start % 3]}
            asked = {name: expected[name] for name in expected if not names or name in {"generation", *names}}
            np.testing.assert_equal(series.read(session, run, names=names), asked)
            assert stored(session, run, func.count()) <= stop // 32 + 4
        series.compact(session, run)

        assert stored(session, run, func.count()) == 4
        np.testing.assert_equal(dict(series.one_by_one(session, run)), expected)
        np.testing.assert_equal(series.read(session, run, after=17), blocks.sliced(expected, slice(18, None)))
        for fork, generation in zip(forks, (0, 63, 80), strict=True):
            series.copy(session, run, fork, generation)
            for name, values in series.read(session, fork).items():
                np.testing.assert_equal(values, expected[name][: generation + 1])


def test_a_long_block_is_stored_deflated_and_charged_as_such(shared_lab):
    [run] = empty_runs(shared_lab)
    columns = {
        "generation": np.arange(1000.0),
        "share": np.random.default_rng(0).integers(20, size=1000) / 500,
    }

    with shared_lab.database.begin() as session:
        charged = series.append(session, run, {series.WHOLE: columns})

        assert stored(session, run, func.length(SeriesBlock.numbers)) <= charged < 16_000 / 3
        np.testing.assert_equal(series.read(session, run), columns)


def test_reading_again_fetches_only_new_blocks_and_keeps_a_bounded_amount(shared_lab, monkeypatch):
    monkeypatch.setattr(kept_series, "MAX_BYTES", 3 * 10**6)
    monkeypatch.setattr(series, "_kept", kept_series.KeptSeries())
    runs, fetched = empty_runs(shared_lab, 3), []
    monkeypatch.setattr(series, "Block", lambda *row: fetched.append(row) or blocks.Block(*row))
    columns = {"generation": np.arange(100_010.0), "quality": np.linspace(0, 1, 100_010)}

    with shared_lab.database.begin() as session:
        for run in runs:
            series.append(session, run, {series.WHOLE: blocks.sliced(columns, slice(100_000))})
            series.read(session, run)
        series.append(session, run, {series.WHOLE: blocks.sliced(columns, slice(100_000, None))})
        fetched.clear()

        for _ in range(2):
            np.testing.assert_equal(series.read(session, run), columns)
    assert len(fetched) == 1
    assert series._kept.size <= 3 * 10**6


def test_the_usage_of_many_inputs_is_stored_merged_and_served_sparsely(shared_lab):
    [run] = empty_runs(shared_lab)
    inputs, generations = 1999, 2000
    rows = [
        {"generation": g} | {f"input:x{n}": 0.01 for n in range(g % 100, inputs, 100)}
        for g in range(generations)
    ]
    batches = [series.columns_of(rows[start : start + 200]) for start in range(0, generations, 200)]
    dense = 8 * inputs * generations

    with shared_lab.database.begin() as session:
        size = sum(series.append(session, run, {series.USAGE: batch}) for batch in batches)
        tracemalloc.start()
        size += series.compact(session, run)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert stored(session, run, func.sum(func.length(SeriesBlock.numbers))) < size < dense / 20
    assert peak < dense / 2
    assert shared_lab.get(f"/runs/{run}/usage")["input:x7"] == [row.get("input:x7") for row in rows]
