"""Many viewers of one experiment share its calculations, and none is left with an outdated answer."""

from types import SimpleNamespace

import pytest

from evoscope.queue.lease import claim
from evoscope.web import shared_answers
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
