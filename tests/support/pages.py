"""Driving the dashboard in a browser."""

from contextlib import contextmanager

from playwright.sync_api import expect

WINDOW = {"width": 1360, "height": 900}
PATIENCE_MILLISECONDS = 90_000
expect.set_options(timeout=PATIENCE_MILLISECONDS)


@contextmanager
def watched_page(browser, address, **options):
    with watched_tab(browser, address, **options) as (page, faults):
        yield page
    assert faults == []


@contextmanager
def watched_tab(browser, address, **options):
    """Yield a page and its faults. `page.goto("launch")` is relative to `address`; dialogs are accepted."""
    faults = []
    options = {"viewport": WINDOW, **options}
    with browser.new_context(base_url=f"{address}/", **options) as context:
        context.set_default_timeout(PATIENCE_MILLISECONDS)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on(
            "request", lambda r: r.url.startswith((f"{address}/", "blob:", "data:")) or faults.append(r.url)
        )
        page.on("response", lambda response: response.status == 500 and faults.append(response.url))
        page.on("dialog", lambda dialog: dialog.accept())
        yield page, faults


def wait_for_charts(page):
    """Until every chart has been drawn or has said why not."""
    expect(page.locator("evo-chart:not([state])")).to_have_count(0)
    assert page.locator("evo-chart[state=error] .chart-message").all_inner_texts() == []


def traces(page, chart):
    """The name, x and y of each trace that a chart, given by its selector, shows."""
    return page.locator(f"{chart} .plot").evaluate(
        "plot => (plot.data ?? []).map(({name, x, y}) => ({name, x, y}))"
    )


def in_module(page, name, function, argument=None):
    """Call a function, given as JavaScript, with one of the dashboard's shared modules and an argument."""
    address = page.locator(f"link[rel=modulepreload][href$='/{name}.js']").get_attribute("href")
    return page.evaluate(f"async ([at, given]) => ({function})(await import(at), given)", [address, argument])
