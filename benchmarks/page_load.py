"""How long the Compare tab takes to become usable with 100 runs of 1,000 generations.

Usable: the page has its table and tests, and every chart in the window is drawn. The rows are synthetic, with
a dip every 20 generations. Loads start with an empty browser cache, or as a third visit. From the root:

    python -m benchmarks.page_load [REPEATS]
"""

import itertools
import shutil
import statistics
import sys
import tempfile
import time
from contextlib import closing

import numpy as np
from playwright.sync_api import Browser, CDPSession, sync_playwright

from evoscope_engine.version import processor
from tests.support.pages import traces, watched_page
from tests.support.servers import TOKEN, Server
from tests.support.synthetic import store, with_dips

TARGET_SECONDS = 2
REPEATS = int(sys.argv[1]) if sys.argv[1:] else 5
VIEWS = {"mean and interval": "interval", "with all 100 single runs": "both"}
IN_WINDOW_DRAWN = """() => [...document.querySelectorAll("evo-chart")].every(
    (chart) => chart.getBoundingClientRect().top > innerHeight || chart.getAttribute("state") === "ready")"""


def thread_seconds(meter: CDPSession) -> float:
    metrics = meter.send("Performance.getMetrics")["metrics"]
    return next(each["value"] for each in metrics if each["name"] == "ThreadTime")


def load(browser: Browser, server: Server, path: str, cached: bool = False) -> tuple[float, float, float]:
    """Seconds until it is usable, its main thread's CPU time by then, and seconds until all is drawn."""
    with watched_page(browser, server.url, extra_http_headers={"Authorization": f"Bearer {TOKEN}"}) as page:
        for _ in range(2 * cached):
            page.goto(path)
            page.wait_for_function(IN_WINDOW_DRAWN, polling=20)
            page.goto("trash")
        meter = page.context.new_cdp_session(page)
        meter.send("Performance.enable")
        before = thread_seconds(meter)
        started = time.perf_counter()
        page.goto(path, wait_until="domcontentloaded")
        page.wait_for_function(IN_WINDOW_DRAWN, polling=20)
        usable = time.perf_counter() - started
        busy = thread_seconds(meter) - before
        page.wait_for_function("() => !document.querySelector('evo-chart:not([state])')", polling=20)
        complete = time.perf_counter() - started
        assert all(set(range(19, 1000, 20)) <= set(line["x"]) for line in traces(page, "#curves")), (
            "A dip is lost."
        )
    return usable, busy, complete


def main() -> int:
    random = np.random.default_rng(0)
    runs = {f"Configuration {number}": [with_dips(random) for _ in range(20)] for number in range(1, 6)}
    with (
        tempfile.TemporaryDirectory() as home,
        closing(Server(home, workers=0)) as server,
        sync_playwright() as playwright,
    ):
        path = f"experiments/{store(server, runs)[0]}/compare"
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        print(f"{processor()}, Chromium {browser.version}; seconds, median of {REPEATS}\n")
        print("| View | Usable | Main thread's CPU by then | All drawn |\n|---|---|---|---|")
        print(
            "| first after the server's start (once) | {:.2f} | {:.2f} | {:.2f} |".format(
                *load(browser, server, path)
            )
        )
        slowest = 0.0
        for (name, show), cached in itertools.product(VIEWS.items(), (False, True)):
            loads = [load(browser, server, f"{path}?show={show}", cached) for _ in range(REPEATS)]
            usable, busy, complete = map(statistics.median, zip(*loads, strict=True))
            cache = "visited before" if cached else "empty cache"
            print(f"| {name}, {cache} | {usable:.2f} | {busy:.2f} | {complete:.2f} |")
            slowest = max(slowest, usable)
    return int(slowest > TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
