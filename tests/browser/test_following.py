"""A live page never overwrites a choice, and never shows a stale state as current."""

import pytest
from playwright.sync_api import expect

from tests.support.pages import in_module
from tests.support.servers import spec, wait_for


@pytest.fixture
def endless(server):
    """Launches paused experiments that would never end, and cancels them afterwards."""
    launched = []

    def launch(seeds=(1,), **settings):
        experiment, runs = server.launch(spec(seeds=seeds, generations=10**8, **settings))
        server.call("POST", f"/experiments/{experiment}/pause")
        launched.append(experiment)
        return experiment, runs

    yield launch
    for experiment in launched:
        server.api.post(f"/experiments/{experiment}/cancel")


def patch(page, markup):
    in_module(
        page,
        "patch",
        "({patch}, html) => patch(document.querySelector('#trial'),"
        " new DOMParser().parseFromString(`<div id=trial>${html}</div>`, 'text/html').body.firstChild)",
        markup,
    )


@pytest.fixture
def trial(page):
    page.goto("account")
    page.locator("main").evaluate("main => main.innerHTML = '<div id=trial></div>'")
    return page


def options(*values):
    return "".join(f"<option>{value}</option>" for value in values)


def test_a_patch_keeps_what_was_picked_typed_and_focused_and_updates_the_rest(trial):
    def form(values, text, before=""):
        return (
            f"{before}<form><select name=picked>{options(*values)}</select> <select name=left>"
            f"{options(*values)}</select> <input name=typed value={text}> <input name=untouched value={text}>"
        )

    patch(trial, form([10, 0], "old"))
    trial.locator("[name=picked]").select_option("0")
    trial.locator("[name=typed]").fill("mine")
    for values in ([20, 10, 0], [30, 20]):
        patch(trial, form(values, "new", before="<p>News</p> "))
        assert trial.locator("form").evaluate("form => Object.fromEntries(new FormData(form))") == {
            "picked": "0",
            "left": str(values[0]),
            "typed": "mine",
            "untouched": "new",
        }
        expect(trial.locator("[name=typed]")).to_be_focused()


def test_a_tick_stays_with_its_row_when_rows_come_and_go(trial):
    def rows(*values):
        return "".join(f"<p><input type=checkbox name=run value={value}></p>" for value in values)

    patch(trial, rows(3, 2, 1))
    trial.locator("[value='2']").check()
    for values in ([5, 4, 3, 2, 1], [2, 1]):
        patch(trial, rows(*values))
        assert trial.locator(":checked").get_attribute("value") == "2"


def test_an_open_dialog_stays_modal_and_keeps_even_its_default(trial):
    patch(trial, f"<p>Old</p> <dialog id=ask><select name=from>{options(10, 0)}</select></dialog>")
    trial.locator("#ask").evaluate("dialog => dialog.showModal()")
    patch(trial, f"<h2>New</h2> <dialog id=ask><select name=from>{options(20, 10, 0)}</select></dialog>")

    assert trial.locator("#ask:modal select").input_value() == "10"


def test_a_fork_starts_from_the_generation_picked_before_later_snapshots_came(page, server, endless):
    _, [run] = endless(snapshot_every=200)
    server.call("POST", f"/runs/{run}/resume")
    wait_for(lambda: len(server.get(f"/runs/{run}/snapshots")) > 1)
    page.goto(f"runs/{run}/explain#fork")
    chooser = page.get_by_role("dialog").locator("select[name=generation]")
    chooser.select_option("0")
    offered = chooser.inner_text()
    wait_for(lambda: chooser.inner_text() != offered)

    assert chooser.input_value() == "0"


def test_lost_contact_is_said_and_the_page_catches_up(page, server, endless):
    experiment, _ = endless(seeds=[1, 2])
    page.goto(f"experiments/{experiment}/runs")
    page.context.set_offline(True)
    notice = page.get_by_text("Contact with the server is lost")
    expect(notice).to_be_visible()
    expect(page.locator("#experiment-header progress")).to_be_hidden()

    server.call("POST", f"/experiments/{experiment}/cancel")
    page.context.set_offline(False)
    expect(notice).to_be_hidden()
    expect(page.locator("#experiment-header .state")).to_have_text("Cancelled")


def test_a_finished_experiment_is_followed_again_when_it_gains_seeds(page, server):
    experiment, _ = server.complete(spec(seeds=[1, 2], generations=1))
    with page.expect_response("**/summary"):
        page.goto(f"experiments/{experiment}/runs")
    server.call("POST", f"/experiments/{experiment}/seeds", {"seeds": [3]})

    expect(page.locator("#runs .state.finished")).to_have_count(3)


@pytest.mark.thorough
def test_twenty_tabs_load_obey_and_follow(page, endless):
    experiment, _ = endless(seeds=[1, 2])
    tabs = [page, *(page.context.new_page() for _ in range(19))]
    for tab in tabs:
        tab.goto(f"experiments/{experiment}/runs")
    tabs[0].get_by_role("button", name="Cancel").click()

    for tab in tabs:
        expect(tab.locator("#experiment-header .state")).to_have_text("Cancelled")
