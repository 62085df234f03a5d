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
