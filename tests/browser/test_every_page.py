"""Every page, with data, passes an accessibility checker and fits a phone, in light and dark."""

from pathlib import Path

import pytest

from tests.conftest import need
from tests.support.pages import wait_for_charts
from tests.support.servers import spec

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
TABLE = "<b>a</b>,b,y\n" + "".join(
    f"{row % 7},{row % 5},{row % 7 * (row % 5) + row % 2}\n" for row in range(60)
)
PAGES = [
    "",
    "launch",
    "trash",
    "datasets",
    "datasets/{dataset}",
    "studies",
    "server",
    "people",
    "account",
    "no-such-page",
    "compare?run={run}",
    *(f"experiments/{{experiment}}/{tab}" for tab in ("compare", "runs", "publish")),
    *(f"runs/{{run}}{tab}" for tab in ("", "/model", "/population", "/similarity", "/explain")),
]
FAULTS = """async () => {
  const {violations} = await axe.run({exclude: [".js-plotly-plot"]});
  return violations.flatMap(({id, nodes}) => nodes.map(({html}) => `${id}: ${html.slice(0, 120)}`));
}"""


@pytest.fixture(scope="module")
def ids(server):
    dataset = server.upload(TABLE.encode())["id"]
    body = spec(seeds=[1, 2]) | {
        "problems": [{"dataset": dataset, "target": "y"}],
        "sweep": {"elites": [1, 2]},
    }
    experiment, [run, *_] = server.complete(body | {"name": "<img src=x onerror=fail()>", "tags": ["<i>tag"]})
    return {"dataset": dataset, "experiment": experiment, "run": run}


def test_every_page_is_accessible_wide_and_light_and_narrow_and_dark(page, ids):
    need(AXE.exists(), "axe-core is not installed; run `make node_modules`")
    faults = []
    for path in PAGES:
        page.goto(path.format(**ids))
        wait_for_charts(page)
        page.evaluate(AXE.read_text(encoding="utf-8"))
        for width, scheme in ((390, "dark"), (1360, "light")):
            page.set_viewport_size({"width": width, "height": 900})
            page.emulate_media(color_scheme=scheme)
            found = page.evaluate(FAULTS)
            if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
                found.append("scrolls sideways")
            faults += [f"{path} at {width}: {fault}" for fault in found]
        assert page.locator("main :is(b, i, img[src=x])").count() == 0, path
    assert faults == []


def test_an_experiment_is_launched_by_keyboard_alone(page):
    page.goto("launch")
    page.get_by_text("1 run").wait_for()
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
