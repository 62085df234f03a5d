"""Every page, with data, passes an accessibility checker and fits a phone, in light and dark."""

from pathlib import Path

import pytest
from fastapi.routing import iter_route_contexts

from evoscope.web import pages
from evoscope.web.application import routers
from tests.conftest import need
from tests.support.pages import wait_for_charts, watched_page
from tests.support.servers import spec

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
TABLE = "<b>a</b>,b,y\n" + "".join(
    f"{row % 7},{row % 5},{row % 7 * (row % 5) + row % 2}\n" for row in range(60)
)
# Programs read these, or they only lead on to a page.
NO_PAGES = {"liveness", "readiness", "metrics", "follow_link", "open_experiment"}
QUERIES = {
    "compare_picked_runs": "?run={run_id}",
    "rank_picked": "?experiment={experiment_id}",
    "join_page": "?token={invitation}",
}
# Only runs of these algorithms have these pages.
KINDS = {"pareto_page": "nsga2", "grid_page": "map_elites", "islands_page": "islands"}
PAGES = {
    route.name: route.path_format[1:] + QUERIES.get(route.name, "")
    for router in routers(pages)
    for route in iter_route_contexts(router.routes)
    if "GET" in route.methods and route.name not in NO_PAGES
} | {"missing": "no-such-page"}
FAULTS = """async () => {
  const exclude = [".js-plotly-plot", ".swagger-ui"];
  const {violations} = await axe.run({exclude}, {resultTypes: ["violations"]});
  const faults = violations.flatMap(({id, nodes}) => nodes.map(({html}) => `${id}: ${html.slice(0, 120)}`));
  if (document.documentElement.scrollWidth > innerWidth) faults.push("scrolls sideways");
  for (const name of document.querySelectorAll(".legendtext, .xtitle")) {
    if (name.getBoundingClientRect().right > name.closest("evo-chart").getBoundingClientRect().right)
      faults.push(`cut off: ${name.textContent}`);
  }
  return faults;
}"""
REDRAWN = """() => [...document.querySelectorAll("evo-chart[state=ready] .plot")].every(
  plot => !plot.clientWidth || plot.querySelector(".main-svg").width.baseVal.value === plot.clientWidth
)"""


@pytest.fixture(scope="module")
def ids(server):
    dataset = server.upload(TABLE.encode())["id"]
    body = spec(seeds=[1, 2], label="<i>A label that is far too long for one line on a phone") | {
        "problems": [{"dataset": dataset, "target": "y"}, {"builtin": "nguyen1"}],
        "sweep": {"elites": [1, 2]},
    }
    experiment, [run, *_] = server.complete(body | {"name": "<img src=x onerror=fail()>", "tags": ["<i>tag"]})
    invitation = server.call("POST", "/invitations", {})["secret"]
    return {"dataset_id": dataset, "experiment_id": experiment, "run_id": run, "invitation": invitation}


@pytest.fixture(scope="module")
def page(browser, server):
    """One for all pages, so that the browser compiles Plotly once."""
    with watched_page(browser, server.url) as opened:
        opened.goto(server.sign_in_link)
        yield opened


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_accessible_wide_and_light_and_narrow_and_dark(page, server, ids, name):
    need(AXE.exists(), "axe-core is not installed; run `make node_modules`")
    if name in KINDS:
        ids = ids | {"run_id": server.complete(spec(KINDS[name]))[1][0]}
    page.set_viewport_size({"width": 1360, "height": 900})
    # Only a study has a report, and test_study_pages.py has one.
    assert page.goto(PAGES[name].format(**ids)).ok or name in ("missing", "report_page")
    wait_for_charts(page)
    page.evaluate(AXE.read_text(encoding="utf-8"))
    for width, scheme in ((1360, "light"), (390, "dark")):
        page.set_viewport_size({"width": width, "height": 900})
        page.emulate_media(color_scheme=scheme)
        page.wait_for_function(REDRAWN)
        assert page.evaluate(FAULTS) == [], f"at {width} px"
    assert page.locator("main :is(b, i, img[src=x])").count() == 0


def test_an_experiment_is_launched_by_keyboard_alone(page):
    page.goto("launch")
    page.locator("#estimate").get_by_text("1 run").first.wait_for()
    page.keyboard.press("Tab")
    assert page.locator(":focus").inner_text() == "Skip to content"
    page.keyboard.press("Enter")
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.closest('[data-field]')?.dataset.field") == "generations":
            break
    page.keyboard.type("3")
    while page.locator(":focus").inner_text() != "Launch":
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")

    page.get_by_text("Reached generation 3.").wait_for()
