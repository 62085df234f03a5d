import json
import re
from urllib.parse import urlencode

from playwright.sync_api import expect

from tests.support.pages import watched_page
from tests.support.servers import spec

TABLE = "x,z,material,y_err,y\n" + "".join(
    f"{row % 11},{row % 7},{'steel' if row % 3 else 'brass'},{0.1 + row % 4 / 10},{row % 11 + row % 3}\n"
    for row in range(40)
)


def field(page, name):
    return page.locator(f'[data-field="{name}"]').locator("input, select, textarea").first


def designed(page):
    """What the form would launch."""
    with page.expect_request("**/specs/toml") as sent:
        page.get_by_role("button", name="Save TOML").click()
    return sent.value.post_data_json


def test_everything_survives_a_change_of_problem_or_algorithm_a_reload_and_back(page):
    page.goto("launch?preset=moving")
    field(page, "population_size").fill("1,000")
    field(page, "population_size").press("Enter")
    field(page, "seeds").fill("1 2 3")
    field(page, "builtin").select_option("formula")
    field(page, "rows").fill("77")
    field(page, "builtin").select_option("builtin:nguyen1")
    field(page, "builtin").select_option("formula")
    page.locator("summary", has_text="Variation").click()
    field(page, "mutation_rate").fill("oops")
    for kind in ("fit", "sgp"):
        field(page, "kind").select_option(kind)
    design = designed(page)
    assert design["seeds"] == [1, 2, 3]
    assert design["algorithms"] == [
        {"kind": "sgp", "population_size": 1000, "generations": 450, "mutation_rate": "oops"}
    ]
    assert design["problems"][0]["rows"] == 77
    assert [step["generation"] for step in design["problems"][0]["schedule"]] == [150, 300]

    page.reload()
    expect(page.locator("[data-field=mutation_rate] .field-error")).to_have_text("Must be a number.")
    assert designed(page) == design
    page.get_by_role("link", name="Data", exact=True).click()
    page.go_back()
    expect(field(page, "seeds")).to_have_value("1 2 3")
    assert designed(page) == design


def test_a_preset_switched_to_another_algorithm_cannot_sweep_a_setting_without_effect(page):
    page.goto("launch?preset=sweep")
    field(page, "kind").select_option("alps")

    expect(page.locator("#sweep .field-error")).to_contain_text("no effect")
    expect(field(page, "name")).to_have_value("")


def test_a_components_own_settings_are_set_swept_and_refused_by_their_fields(page):
    page.goto("launch")
    field(page, "label").fill("Mine")
    page.locator("summary", has_text="Selection").click()
    field(page, "selector").select_option("lexicase")
    field(page, "sample").fill("2")
    expect(page.locator("[data-field=sample] .field-error")).to_have_text("Must be at most 1.")
    field(page, "sample").fill("0.5")
    assert designed(page)["algorithms"] == [
        {"kind": "sgp", "label": "Mine", "selector": {"name": "lexicase", "sample": 0.5}}
    ]

    field(page, "sample").fill("")
    page.get_by_role("button", name="Sweep a setting").click()
    field(page, "setting").select_option("selector.sample")
    field(page, "selector.sample").fill("0.1 7")
    expect(page.locator('[data-field="selector.sample"] .field-error')).to_contain_text("at most 1")
    field(page, "selector.sample").fill("0.1 0.5")
    expect(page.locator("#estimate")).to_contain_text("2 runs")


def test_one_click_picks_a_suite(page):
    page.goto("launch")
    page.get_by_role("button", name="Nguyen").click()
    field(page, "noise").fill("0.01")
    page.get_by_label("Each seed has its own rows").check()

    expect(page.locator("#estimate")).to_contain_text("12 runs")
    design = designed(page)
    assert (design["problems"], design["resplit"]) == ([{"suite": "nguyen", "noise": 0.01}], True)


def test_the_choices_on_a_table_carry_over_whole(page, server):
    dataset = server.upload(TABLE.encode())["id"]
    problem = {"target": "y", "inputs": ["x", "material"], "uncertainty": "y_err", "split": "in_order"}
    algorithm = {"kind": "fit", "max_seconds": 60}
    query = {"dataset": dataset, "problem": json.dumps(problem), "algorithm": json.dumps(algorithm)}
    page.goto(f"launch?{urlencode(query)}")

    expect(page.locator("#estimate")).to_contain_text("1 run")
    design = designed(page)
    assert (design["problems"], design["algorithms"]) == ([problem | {"dataset": dataset}], [algorithm])


def test_inputs_are_the_targets_defaults_until_a_tick_is_changed(page, server):
    dataset = server.upload(TABLE.encode())["id"]
    page.goto(f"launch?dataset={dataset}&target=y")
    expect(page.get_by_role("checkbox", name="y_err", exact=True)).not_to_be_checked()
    assert designed(page)["problems"] == [{"dataset": dataset, "target": "y"}]

    page.get_by_role("checkbox", name="z", exact=True).uncheck()
    assert designed(page)["problems"][0]["inputs"] == ["x", "material"]


def test_cloning_on_a_private_table_says_whose_it_is(browser, server):
    dataset = server.upload(TABLE.encode(), "private.csv")["id"]
    experiment, _ = server.complete(spec(generations=0) | {"problems": [{"dataset": dataset, "target": "y"}]})
    server.call("PATCH", f"/experiments/{experiment}", {"shared": True})
    headers = {"Authorization": server.person("cloner").headers["Authorization"]}
    with watched_page(browser, server.url, extra_http_headers=headers) as page:
        page.goto(f"launch?clone={experiment}")
        expect(page.locator("#problems .field-error")).to_have_text(re.compile("“private.* Ask .* to share"))
        field(page, "builtin").select_option("builtin:poly10")
        expect(page.locator("#estimate")).to_contain_text("1 run")
