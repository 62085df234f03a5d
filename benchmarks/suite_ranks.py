"""How long the ranks of a whole suite take to open: 116 problems, 5 algorithms and 10 seeds.

The runs are synthetic, of 100 generations, and each algorithm spends evaluations at another rate. The page
is open once its tables are there and the charts in the window are drawn. From the root:

    python -m benchmarks.suite_ranks [REPEATS]
"""

import shutil
import statistics
import sys
import tempfile
import time
from contextlib import closing

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.page_load import IN_WINDOW_DRAWN
from evoscope_engine.version import processor
from tests.support.pages import watched_page
from tests.support.servers import TOKEN, Server
from tests.support.synthetic import with_dips
from tests.support.synthetic_suite import store_suite

TARGET_SECONDS = 3
REPEATS = int(sys.argv[1]) if sys.argv[1:] else 3


def made_up_run(random: np.random.Generator, algorithm: int) -> tuple:
    state, columns = with_dips(random, 100)
    return state, columns | {"evaluations": columns["evaluations"] * (1 + algorithm / 4)}


def main() -> int:
    random = np.random.default_rng(0)
    runs = {
        f"Problem {problem}": {
            f"Algorithm {k}": [made_up_run(random, k) for _ in range(10)] for k in range(5)
        }
        for problem in range(116)
    }
    with (
        tempfile.TemporaryDirectory() as home,
        closing(Server(home, workers=0)) as server,
        sync_playwright() as playwright,
    ):
        path = f"experiments/{store_suite(server, runs)}/ranks"
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with watched_page(
            browser, server.url, extra_http_headers={"Authorization": f"Bearer {TOKEN}"}
        ) as page:

            def open_page() -> None:
                page.goto(path, wait_until="domcontentloaded")
                page.wait_for_function(IN_WINDOW_DRAWN, polling=20)
                assert page.locator("#heatmap tbody tr").count() == 116

            def seconds(action) -> float:
                started = time.perf_counter()
                action()
                return time.perf_counter() - started

            first = seconds(open_page)
            again = statistics.median(seconds(open_page) for _ in range(REPEATS))
            route = statistics.median(seconds(lambda: server.get(f"/{path}")) for _ in range(REPEATS))
    print(f"{processor()}, Chromium {browser.version}; seconds, median of {REPEATS}\n")
    print("| The page, first time | The page again | `GET /ranks` |\n|---|---|---|")
    print(f"| {first:.2f} | {again:.2f} | {route:.2f} |")
    return int(again > TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
