"""Every page, with data, passes an accessibility checker and fits a phone, in light and dark."""

from pathlib import Path

import pytest
from fastapi.routing import iter_route_contexts

from evoscope.web import pages
from evoscope.web.application import routers
from tests.conftest import need
from tests.support.pages import wait_for_charts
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
VIEWS = [(390, "dark"), pytest.param(1360, "light", marks=pytest.mark.thorough)]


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


@pytest.mark.parametrize("name", PAGES)
@pytest.mark.parametrize(("width", "scheme"), VIEWS)
def test_a_page_is_accessible_and_fits(page, server, ids, name, width, scheme):
    need(AXE.exists(), "axe-core is not installed; run `make node_modules`")
    if name in KINDS:
        ids = ids | {"run_id": server.complete(spec(KINDS[name]))[1][0]}
    page.set_viewport_size({"width": width, "height": 900})
    page.emulate_media(color_scheme=scheme)
    # Only a study has a report, and test_study_pages.py has one.
    assert page.goto(PAGES[name].format(**ids)).ok or name in ("missing", "report_page")
    wait_for_charts(page)
    page.evaluate(AXE.read_text(encoding="utf-8"))

    assert page.evaluate(FAULTS) == []
    assert name in ("sign_in_page", "join_page") or page.get_by_role("link", name="Studies").count()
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


def test_charts_follow_the_window_and_the_theme(page, ids):
    page.goto(PAGES["run_page"].format(**ids))
    wait_for_charts(page)
    page.set_viewport_size({"width": 390, "height": 900})
    page.emulate_media(color_scheme="dark")

    page.wait_for_function("""() => [...document.querySelectorAll("evo-chart[state=ready] .plot")].every(
      plot => plot.layout.width === plot.clientWidth && plot.layout.template.layout.font.color === "#d5dce6"
    )""")
