"""The headers of runs and experiments offer what can work, and say what happened."""

import re

from evoscope.storage.models import Run, State
from tests.support.servers import spec
from tests.tracking.test_routes import begin


def offered(page):
    """The buttons of the header, and the tabs."""
    header = page[page.index('class="actions"') : page.index("</nav>", page.index('id="tabs"'))]
    return set(re.findall(r">([\w ]+)</(?:a|button)>", header))


def change(lab, run, **values):
    with lab.database.begin() as session:
        for name, value in values.items():
            setattr(session.get(Run, run), name, value)


def test_a_tracked_run_can_be_cancelled_but_not_paused_or_cloned(shared_lab):
    _, [own] = shared_lab.launch(spec())
    tracked = begin(shared_lab)
    ours, theirs = (offered(shared_lab.pages.get(f"/runs/{run}").text) for run in (own, tracked))
    assert ours - theirs == {"Pause", "Clone", "Model"}

    change(shared_lab, tracked, state=State.LOST)
    page = shared_lab.pages.get(f"/runs/{tracked}").text
    assert "Cancel" in offered(page)
    assert ">Lost<" in page
    assert "data-events" in page


def test_a_run_tells_of_its_lost_worker(shared_lab):
    _, [run] = shared_lab.launch(spec())
    change(shared_lab, run, interruptions=[{"at": 1.7e9, "progress": 0.4}])

    assert "Its worker was lost at 40%" in shared_lab.pages.get(f"/runs/{run}").text


def test_an_experiment_whose_runs_are_all_in_the_trash_is_not_called_finished(shared_lab):
    experiment, runs = shared_lab.launch(spec(seeds=[1, 2]))
    for run in runs:
        shared_lab.call("DELETE", f"/runs/{run}")

    page = shared_lab.pages.get(f"/experiments/{experiment}/runs").text
    assert '<span class="state empty">No runs' in page
    assert not {"Pause", "Cancel"} & offered(page)
