import re

from playwright.sync_api import expect

from tests.support.pages import traces, wait_for_charts
from tests.support.servers import spec, wait_for


def last_generation(page):
    drawn = traces(page, "#chart-similarity")
    return drawn[0]["x"][-1] if drawn else 0


def test_a_run_launched_from_the_form_draws_growing_curves_and_obeys_its_controls(page):
    page.goto("launch")
    page.get_by_label("Population size").fill("40")
    page.get_by_label(re.compile("^Generations")).fill("100000000")
    page.get_by_role("button", name="Launch").click()

    first = wait_for(lambda: last_generation(page))
    wait_for(lambda: last_generation(page) > first)
    expect(page.locator("#best-formula math").first).to_be_visible()
    with page.expect_request(lambda request: request.url == page.url) as refresh:
        pass
    assert "x-refresh" in refresh.value.headers

    for button, state in (("Pause", "Paused"), ("Resume", "Running"), ("Cancel", "Cancelled")):
        page.get_by_role("button", name=button).click()
        expect(page.locator("#run-header .state")).to_have_text(state)


def test_an_error_stands_beside_its_field(page):
    page.goto("launch")
    page.get_by_text("Variation").click()
    rate = page.get_by_label("Mutation rate")
    rate.fill("3")

    expect(rate).to_have_attribute("aria-invalid", "true")
    expect(page.locator("[data-field=mutation_rate] .field-error")).to_contain_text("Must be at most 1.")
    rate.fill("0.5")
    expect(page.locator("#estimate")).to_contain_text("1 run")


def test_zoom_is_linked_kept_in_the_address_and_charts_download(page, server):
    _, [run] = server.complete(spec(generations=200))
    page.goto(f"runs/{run}")
    wait_for_charts(page)
    box = page.locator("#chart-quality .nsewdrag").bounding_box()
    page.mouse.move(box["x"] + 100, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 250, box["y"] + 102, steps=4)
    page.mouse.up()
    expect(page).to_have_url(re.compile("zoom-generation="))

    page.reload()
    wait_for_charts(page)
    low, high = page.locator("#chart-similarity .plot").evaluate("plot => plot.layout.xaxis.range")
    assert 0 < low < high < 200
    for name, start in (("SVG", b"<svg"), ("PNG", b"\x89PNG"), ("CSV", b"series,Generation")):
        with page.expect_download() as download:
            page.locator("#chart-similarity").get_by_text(name).click()
        assert download.value.path().read_bytes().startswith(start)


def test_a_clone_and_its_toml_file_carry_the_whole_design(page, server):
    body = spec(seeds=[1, 2, 3, 7], generations=0, functions=["mul", "add"]) | {"sweep": {"elites": [0, 2]}}
    body["problems"].append({"formula": "a*b", "ranges": {"a": [0, 1], "b": [-2, 2]}, "noise": 0.1})
    experiment, _ = server.complete(body | {"name": "<b>Bold</b>"})
    page.goto(f"launch?clone={experiment}")
    expect(page.locator("#estimate")).to_contain_text("16 runs")
    with page.expect_download() as download:
        page.get_by_role("button", name="Save TOML").click()

    page.goto("launch")
    expect(page.locator("#estimate")).to_contain_text("1 run")
    page.get_by_label("Open TOML").set_input_files(download.value.path())
    expect(page.locator("#estimate")).to_contain_text("16 runs")
    page.get_by_role("button", name="Launch").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("<b>Bold</b> (copy)")
    copy = server.get(f"/experiments/{re.search(r'experiments/([0-9]+)', page.url)[1]}")
    assert {key: copy["spec"][key] for key in body} == body


def test_an_experiment_is_renamed_found_deleted_and_restored(page, server):
    experiment, _ = server.complete(spec(seeds=[1, 2], generations=1))
    page.goto(f"experiments/{experiment}/runs")
    page.get_by_role("button", name="Edit").click()
    page.get_by_role("dialog").get_by_label("Name", exact=True).fill("Quince & pear")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Quince & pear")

    page.get_by_role("button", name="Delete").click()
    page.wait_for_url(f"{server.url}/")
    page.goto("trash")
    page.get_by_role("row", name="Quince").get_by_role("button", name="Restore").click()
    expect(page.get_by_role("row", name="Quince")).to_have_count(0)
    page.goto("?q=quince")
    expect(page.get_by_role("link", name="Quince & pear")).to_be_visible()


def test_the_api_documentation_works_at_a_sub_path_without_other_hosts(page):
    page.goto("docs")
    expect(page.get_by_text("/api/v1/runs/{run_id}/series")).to_be_visible()
