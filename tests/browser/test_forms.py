"""Forms keep what was typed, read numbers as people write them, and send only what was changed."""

from playwright.sync_api import expect

from tests.support.pages import in_module
from tests.support.servers import spec

NUMBERS = {
    "1,000": 1000,
    "1 000 000": 10**6,
    "12,345.5": 12345.5,
    "0,5": 0.5,
    "0,250": 0.25,
    "−2": -2,
    "1e5": 10**5,
    "1,00,0": "1,00,0",
    "1 2": "1 2",
    "many": "many",
}
LISTS = {
    "100,200,500": ["100", "200", "500"],
    "500,1,000": ["500", "1000"],
    "500, 2,500": ["500", "2500"],
    "0.1;0.25 0.5": ["0.1", "0.25", "0.5"],
    "100,000,200,000": ["100000", "200000"],
}
SEEDS = {
    "1 2 3": [1, 2, 3],
    "1,2, 3": [1, 2, 3],
    "1 - 3 7": [1, 2, 3, 7],
    "4 to 5; 9": [4, 5, 9],
    "3-1": ["3-1"],
}


def test_numbers_lists_and_seeds_are_read_as_people_write_them(page):
    for reader, expected in (("numberOrText", NUMBERS), ("listed", LISTS), ("parseSeeds", SEEDS)):
        read = in_module(page, "forms", f"(forms, texts) => texts.map(forms.{reader})", list(expected))
        assert dict(zip(expected, read, strict=True)) == expected


def test_saving_a_quota_in_an_old_tab_leaves_a_person_disabled(page, server):
    person = server.person("stale").get("/account").json()["id"]
    page.goto("people")
    page.get_by_role("button", name="Manage stale").click()
    server.call("PATCH", f"/people/{person}", {"disabled": True})
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Unfinished runs at most").fill("1,000")
    with page.expect_request(lambda request: request.method == "PATCH") as sent:
        dialog.get_by_role("button", name="Save").click()

    assert sent.value.post_data_json == {"queued_runs_quota": 1000}
    expect(page.get_by_role("row", name="stale")).to_contain_text("Disabled")


def test_notes_survive_a_reload_and_undo_no_rename_from_elsewhere(page, server):
    experiment, _ = server.complete(spec(seeds=[1, 2], generations=0))
    page.goto(f"experiments/{experiment}/runs")
    page.get_by_role("button", name="Edit").click()
    page.get_by_label("Notes", exact=False).last.fill("Half a thought")
    page.reload()
    server.call("PATCH", f"/experiments/{experiment}", {"name": "Renamed"})
    page.get_by_role("button", name="Edit").click()
    page.get_by_role("button", name="Save").click()

    expect(page.locator(".notes")).to_have_text("Half a thought")
    expect(page.get_by_role("heading", level=1)).to_have_text("Renamed")


def test_a_password_is_never_kept(page):
    page.goto("account")
    page.get_by_label("New password").fill("not to be stored")
    page.get_by_label("What for").fill("a notebook")

    stored = page.evaluate("JSON.stringify({...sessionStorage})")
    assert "a notebook" in stored
    assert "stored" not in stored


def test_someone_signed_out_is_told_to_sign_in_and_keeps_their_input(page):
    page.goto("account")
    page.get_by_label("What for").fill("a notebook")
    page.context.clear_cookies()
    page.get_by_role("button", name="Create token").click()

    expect(page.locator(".field-error")).to_have_text("You are not signed in. Sign in, then try again.")
    expect(page.get_by_role("link", name="Sign in in a new tab")).to_be_visible()
    expect(page.get_by_label("What for")).to_have_value("a notebook")
