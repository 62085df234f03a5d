from playwright.sync_api import expect

from tests.support.pages import wait_for_charts
from tests.support.servers import spec, wait_for

RINGED = "plot => plot.data.slice(1).flatMap(trace => trace.marker.line.width).some(Boolean)"


def test_a_fork_is_replayed_and_a_click_shows_how_a_piece_travelled(page, server):
    _, [run] = server.complete(spec(generations=20, snapshot_every=10))
    fork = server.call("POST", f"/runs/{run}/fork", {"generation": 10, "settings": {"elites": 2}})["id"]
    wait_for(lambda: server.get(f"/runs/{fork}")["state"] == "finished")

    page.goto(f"runs/{fork}/ancestry")
    expect(page.locator("#makers")).to_contain_text("Random tree")
    expect(page.locator("#tracing")).to_have_count(0)
    wait_for_charts(page)
    page.locator("#chart-tree .point").first.click(force=True)

    expect(page.locator("#journey")).to_contain_text("It passed through")
    wait_for(lambda: page.locator("#chart-tree .plot").evaluate(RINGED), seconds=60)
    page.locator("#operators select").select_option("multi_point")
    expect(page.locator("#chart-outcomes h2")).to_have_text("All children of multi point")
