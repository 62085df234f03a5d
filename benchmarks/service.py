"""What the service adds to the engine: `python -m benchmarks.service [overhead] [response] [first-start]`.

Linux only, since it reads other processes' CPU time. Tower comes from EVOSCOPE_TOWER_SOURCE or its download.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from statistics import median

from playwright.sync_api import sync_playwright

from benchmarks.load import process_figures
from evoscope.base.processes import use_one_blas_thread
from evoscope.queue import presence
from tests.support.pages import watched_page
from tests.support.servers import Server, wait_for

REPEATS = 3
DRAWN = "#chart-quality[state=ready]"
WHEN_DRAWN = f"""async () => {{
    while (!document.querySelector("{DRAWN}")) await new Promise((wake) => setTimeout(wake, 5));
    return Date.now();
}}"""


def wait_until_ready(server):
    wait_for(lambda: server.get("/status")["workers"] == "ready")


def overhead(home):
    """The worker's CPU time for a run, queue and SQLite included, against the bare engine's."""
    from threadpoolctl import threadpool_limits

    from evoscope_engine import Problem, StandardGP, evolve

    with closing(Server(home)) as server, threadpool_limits(1):
        wait_until_ready(server)
        with server.database() as session:
            [worker] = presence.alive(session)
        for name in ("poly10", "tower"):
            problem, pairs = Problem.builtin(name), []
            for seed in range(REPEATS + 1):
                before = process_figures(worker.pid)[1]
                experiment, _ = server.launch({"problems": [{"builtin": name}], "seeds": [seed]})
                server.api.get(f"/experiments/{experiment}/events?summary=true")
                served, before = process_figures(worker.pid)[1] - before, time.process_time()
                list(evolve(problem, StandardGP(), seed))
                pairs.append((time.process_time() - before, served))
            bare, served = map(sum, zip(*pairs[1:], strict=True))
            print(f"{name}: bare {bare / REPEATS:.2f} s a run, served {served / bare - 1:+.1%}")


def timed(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def with_page(server, use):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with watched_page(browser, server.url) as page:
            page.goto(server.sign_in_link)
            use(page)


def response(home):
    command = [sys.executable, "-m", "evoscope", "--help"]
    helps = [timed(lambda: subprocess.run(command, capture_output=True, check=True)) for _ in range(REPEATS)]
    print(f"evoscope --help: {median(helps):.2f} s")

    def clicks(page):
        times = []
        for _ in range(REPEATS):
            page.goto("launch")
            # As long as a quick user takes over the form.
            page.wait_for_timeout(3000)
            button = page.get_by_role("button", name="Launch")
            button.hover()
            clicked = time.time()
            button.click()
            times.append(page.evaluate(WHEN_DRAWN) / 1000 - clicked)
            page.get_by_text("Reached generation").wait_for()
        print(f"click to first live point: {median(times):.2f} s; the first {times[0]:.2f} s")

    with closing(Server(home, workers=os.cpu_count())) as server:
        wait_until_ready(server)
        with_page(server, clicks)
        starts = []
        for _ in range(REPEATS):
            server.kill()
            starts.append(
                timed(lambda: (server.start(), server.client(prefix="").get("/sign-in").raise_for_status()))
            )
        print(f"warm start to first page: {median(starts):.2f} s")


def first_start(home):
    def run_example(page):
        page.get_by_role("button", name="Run the example").click()
        page.get_by_text("preparing the engine").wait_for()
        page.locator(DRAWN).wait_for()
        print(f"first-ever start to first live point: {time.perf_counter() - started:.0f} s")

    os.environ["NUMBA_CACHE_DIR"] = home
    started = time.perf_counter()
    with closing(Server(home, workers=os.cpu_count())) as server:
        with_page(server, run_example)


if __name__ == "__main__":
    use_one_blas_thread()
    parts = {"overhead": overhead, "response": response, "first-start": first_start}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[part](folder)
