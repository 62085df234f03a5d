"""Many viewers of one experiment share its calculations, and none is left with an outdated answer."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from evoscope.queue.lease import claim
from evoscope.web import audience, shared_answers
from evoscope.web.api import comparison
from tests.support.servers import spec


@pytest.fixture
def crowded(shared_lab, monkeypatch):
    monkeypatch.setattr(shared_lab.app.state.audience, "size", 100)
    return shared_lab


def test_a_hundred_viewers_refresh_within_five_seconds(crowded):
    assert float(crowded.pages.get("/").headers["X-Refresh-After"]) < 5


def test_viewers_share_a_figure_until_its_runs_change(crowded, monkeypatch):
    lab, drawn, draw, clock = crowded, [], comparison.draw, SimpleNamespace(now=0)
    monkeypatch.setattr(comparison, "draw", lambda *arguments: drawn.append(1) or draw(*arguments))
    monkeypatch.setattr(shared_answers, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(shared_answers, "_answers", shared_answers._Answers())
    experiment, [_, second, _] = lab.launch(spec(seeds=[1, 2, 3], generations=2))
    address, colleague = f"/experiments/{experiment}/figures/curves", lab.person("colleague")

    def draws_anew():
        before = len(drawn)
        lab.get(address)
        return len(drawn) > before

    lab.work_once()
    assert [draws_anew(), draws_anew()] == [True, False]
    assert colleague.get(address).status_code == 404

    with lab.database.begin() as session:
        claim(session, lab.settings, "busy", *lab.next_ticket())
    assert not draws_anew()
    clock.now += 3
    assert draws_anew()
    lab.call("POST", f"/experiments/{experiment}/cancel")
    assert draws_anew()
    lab.call("DELETE", f"/runs/{second}")
    assert draws_anew()


def test_a_shared_compare_page_is_each_viewers_own(crowded):
    experiment, _ = crowded.complete(spec(seeds=[1, 2], generations=2) | {"sweep": {"elites": [1, 2]}})
    crowded.call("PATCH", f"/experiments/{experiment}", {"shared": True})
    address = f"http://testserver/experiments/{experiment}/compare"
    own, other = (client.get(address).text for client in (crowded.api, crowded.person("Onlooker")))

    assert ("Onlooker" in own, "Onlooker" in other) == (False, True)
    assert own.count("<evo-chart") == other.count("<evo-chart") > 3


@pytest.mark.parametrize(
    ("turn_seconds", "expected"),
    [(60, ["a begins", "a ends", "b begins", "b ends"]), (0, ["a begins", "b begins", "b ends", "a ends"])],
)
def test_refreshes_take_turns_unless_one_is_slow(monkeypatch, turn_seconds, expected):
    monkeypatch.setattr(audience, "TURN_SECONDS", turn_seconds)
    viewers, steps = audience.Audience(), []

    async def refresh(name, pauses):
        async with viewers.turn():
            steps.append(f"{name} begins")
            for _ in range(pauses):
                await asyncio.sleep(0)
            steps.append(f"{name} ends")

    async def both():
        await asyncio.gather(refresh("a", 50), refresh("b", 0))

    with ThreadPoolExecutor() as apart:  # The browser's driver may have a loop running on this thread.
        apart.submit(asyncio.run, both()).result(timeout=30)
    assert steps == expected


def test_only_refreshes_wait_for_a_turn_and_a_refused_one_gives_it_back(crowded, monkeypatch):
    viewers, turns, refresh = crowded.app.state.audience, [], {"X-Refresh": "1"}
    turn = viewers.turn
    monkeypatch.setattr(audience, "TURN_SECONDS", 60)
    monkeypatch.setattr(viewers, "turn", lambda: turns.append(1) or turn())

    assert (crowded.pages.get("/").status_code, len(turns)) == (200, 0)
    assert (crowded.pages.get("/runs/999999", headers=refresh).status_code, len(turns)) == (404, 1)
    assert (crowded.pages.get("/", headers=refresh).status_code, len(turns)) == (200, 2)
