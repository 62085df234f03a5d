import re

import pytest
from playwright.sync_api import expect

from tests.support.pages import traces, wait_for_charts
from tests.support.servers import spec, wait_for


@pytest.fixture(scope="module")
def run(server):
    return server.complete(spec(generations=20, snapshot_every=10))[1][0]


def test_the_slider_and_play_step_through_similarity_space(page, run):
    page.goto(f"runs/{run}/similarity")
    title = page.locator("#chart-space .gtitle")
    expect(title).to_have_text("Generation 20")
    page.get_by_role("slider").press("Home")
    expect(title).to_have_text("Generation 0")
    expect(page).to_have_url(re.compile("generation=0"))
    page.get_by_role("button", name="Play").click()
    expect(title).to_have_text("Generation 20")
    expect(page.get_by_role("button", name="Play")).to_be_visible()


def test_trees_are_picked_from_the_map_the_heatmap_and_the_sorted_list(page, server, run):
    page.goto(f"runs/{run}/population")
    wait_for_charts(page)
    page.locator("#chart-heatmap .plot").click()
    expect(page).to_have_url(re.compile(r"generation=20&first=\d+&second=\d+"))
    first, second = re.search(r"first=(\d+)&second=(\d+)", page.url).groups()
    expect(page.locator("#picked .muted")).to_have_text([f"no. {first}", f"no. {second}"])
    expect(page.locator("#picked")).to_be_in_viewport(ratio=1)

    page.goto(f"runs/{run}/population?generation=0")
    wait_for_charts(page)
    page.locator("#chart-map .point").first.click(force=True)
    expect(page).to_have_url(re.compile(r"first=\d+&second=\d+"))

    page.get_by_label("Snapshot").select_option("10")
    expect(page.locator("#view")).to_have_attribute("data-generation", "10")
    page.get_by_role("link", name="Nodes").click()
    expect(page.locator("th[aria-sort]")).to_have_text("Nodes")
    longest = server.get(f"/runs/{run}/population/individuals", generation=10, sort="length")["items"][0]
    page.get_by_label(f"Compare individual {longest['index']} as B").click()
    expect(page.locator("#chart-second .help")).to_contain_text(f"Individual {longest['index']},")
    page.locator("#chart-second").scroll_into_view_if_needed()
    wait_for(lambda: sum(len(nodes["x"]) for nodes in traces(page, "#chart-second")[1:]) == longest["length"])


def test_a_fork_is_started_from_a_snapshot_and_drawn_beside_its_parent(page, run):
    page.goto(f"runs/{run}/population?generation=10")
    page.get_by_role("link", name="Fork from this snapshot").click()
    size = page.locator("[data-field=population_size]")
    size.locator("input").fill("-3")
    page.get_by_role("button", name="Start the fork").click()
    expect(size.locator(".field-error")).to_be_visible()

    size.locator("input").fill("25")
    page.get_by_role("button", name="Start the fork").click()
    expect(page.get_by_role("link", name="Forked at generation 10")).to_be_visible()
    expect(page.locator("#forks tbody")).to_contain_text("population size 40")
    page.locator("#chart-forks").scroll_into_view_if_needed()
    wait_for(lambda: [line["x"][-1] for line in traces(page, "#chart-forks")] == [20, 20])


@pytest.mark.thorough
def test_the_fork_dialog_keeps_its_snapshot_and_a_parent_follows_its_fork(page, server):
    _, [run] = server.launch(spec(generations=10**6, snapshot_every=300, population_size=100))
    wait_for(lambda: server.get(f"/runs/{run}/snapshots")["items"])
    page.goto(f"runs/{run}/explain")
    page.get_by_role("button", name="Fork this run").click()
    choice = page.get_by_label("From snapshot")
    choice.select_option("0")
    offered = choice.locator("option").count()
    wait_for(lambda: choice.locator("option").count() > offered)
    server.call("POST", f"/runs/{run}/cancel")
    page.get_by_role("button", name="Start the fork").click()
    expect(page.get_by_role("link", name="Forked at generation 0")).to_be_visible()

    fork = re.search(r"runs/(\d+)", page.url)[1]
    page.goto(f"runs/{run}/explain")
    expect(page.locator("#forks .state")).to_have_text(re.compile("Running|Queued"))
    server.call("POST", f"/runs/{fork}/cancel")
    expect(page.locator("#forks .state")).to_have_text("Cancelled")


def test_a_click_on_the_grid_opens_that_cells_formula_and_the_slider_its_past(page, server):
    _, [run] = server.complete(spec("map_elites", bins=3, population_size=200, snapshot_every=5))
    page.goto(f"runs/{run}")
    wait_for_charts(page)
    page.locator("#chart-grid .plot").click()
    expect(page).to_have_url(re.compile(r"/grid\?column=1&row=1"))
    evolved = page.locator("#chosen .evolved")
    expect(evolved).to_have_text(server.get(f"/runs/{run}/grid/cell", column=1, row=1)["formula"])

    page.get_by_label("Inputs used").select_option("0")
    expect(page).to_have_url(re.compile("column=1&row=0"))
    page.get_by_role("slider").press("Home")
    expect(evolved).to_have_text(server.get(f"/runs/{run}/grid/cell", column=1, generation=0)["formula"])
    expect(page.locator("#chart-grid .gtitle")).to_contain_text("Generation 0.")


def test_the_front_moves_while_its_run_goes_on(page, server):
    _, [run] = server.launch(spec("nsga2", generations=10**6, snapshot_every=10**6))
    page.goto(f"runs/{run}/pareto")
    title = page.locator("#chart-pareto .gtitle")
    expect(title).to_have_text(re.compile("Generation [1-9]"))
    expect(title).not_to_have_text(title.text_content())
    expect(page.locator("#position output")).to_contain_text("Now")
    server.call("POST", f"/runs/{run}/cancel")
    expect(page.locator("#position output")).not_to_contain_text("Now")

    page.locator("#chart-pareto .trace").last.locator(".point").first.click(force=True)
    expect(page.locator("#chosen h2")).to_have_text("The ringed formula")
