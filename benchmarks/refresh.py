"""What a live page's refresh costs: `python -m benchmarks.refresh long|crowd`.

`long` refreshes a run's page and all its figures while the run grows past 1,000 and past 100,000 generations.
Its series repeat a real run's, and are appended as a worker would. `crowd` has many people follow the Compare
tab of a real, live experiment, as their browsers would.
"""

import argparse
import html
import json
import random
import re
import tempfile
import threading
import time
from contextlib import closing

import numpy as np
from sqlalchemy import update

from benchmarks.load import process_figures
from evoscope.storage import series
from evoscope.storage.models import Run, State
from tests.support.servers import TOKEN, Server, spec

BATCH = 300
FIGURES_IN_VIEW = 3


def refresh(client, address, figures=None):
    """Fetch a page and its live charts. Return each request's seconds, and the rest asked for."""
    page = client.get(address).raise_for_status()
    charts = [tag for tag in re.findall(r"<evo-chart[^>]*>", page.text) if re.search(r"\slive\b", tag)]
    sources = [html.unescape(re.search(r'src="([^"]+)"', tag)[1]) for tag in charts[:figures]]
    assert sources, "the page has no live chart"
    drawn = [
        client.get(f"{each}{'&' if '?' in each else '?'}points=1500").raise_for_status() for each in sources
    ]
    return [answer.elapsed.total_seconds() for answer in (page, *drawn)], float(
        page.headers["X-Refresh-After"]
    )


def spread(seconds):
    """The median and the 95th percentile, in milliseconds."""
    return np.percentile(1000 * np.array(seconds), [50, 95]).round().tolist() if len(seconds) else None


def grow(server, run_id, pattern, generations):
    with server.database.begin() as session:
        start = session.get(Run, run_id).generation + 1
        numbers = np.arange(start, start + generations)
        parts = {
            part: {name: values.take(numbers, mode="wrap") for name, values in columns.items()}
            | {"generation": numbers.astype(float)}
            for part, columns in pattern.items()
        }
        series.append(session, run_id, parts)
        grown = {"generation": int(numbers[-1]), "state": State.RUNNING}
        session.execute(update(Run).where(Run.id == run_id).values(grown))


def long_run(server, options):
    _, [run] = server.complete(spec(options.kind, generations=199))
    with server.database() as session:
        pattern = {part: series.read(session, run, part) for part in series.parts_of(session, run)}
    # No worker holds the run from here on, and nobody shall take it back.
    server.kill()
    server.arguments[1] = "0"
    server.start()
    # Until the server has loaded its libraries, which it does in the background.
    used = -1
    while used + 0.05 < (used := process_figures(server.process.pid)[1]):
        time.sleep(1.5)
    client, report = server.client(TOKEN, ""), {}
    for length in (1000, 100_000):
        while (missing := length - server.get(f"/runs/{run}")["generation"]) > 0:
            grow(server, run, pattern, min(missing, 10_000))
        first = refresh(client, f"/runs/{run}")[0]
        refreshes, memory, cpu = [], [], process_figures(server.process.pid)[1]
        for _ in range(options.refreshes):
            grow(server, run, pattern, BATCH)
            refreshes.append(refresh(client, f"/runs/{run}")[0])
            memory.append(process_figures(server.process.pid)[0])
        report[f"past {length:,} generations"] = {
            "requests in a refresh": len(first),
            "slowest request of the first visit (ms)": round(1000 * max(first)),
            "a request (ms: median, 95th percentile)": spread(np.concatenate(refreshes)),
            "the page and its first two figures": spread([sum(each[:3]) for each in refreshes]),
            "the page and all figures": spread(list(map(sum, refreshes))),
            "CPU ms for that": round(1000 * (process_figures(server.process.pid)[1] - cpu) / len(refreshes)),
            "web memory by quarter (MB)": [round(max(quarter)) for quarter in np.array_split(memory, 4)],
        }
    return report


def crowd(server, options):
    body = spec(seeds=range(3), population_size=100, generations=100) | {"sweep": {"elites": [1, 2, 4]}}
    experiment, _ = server.launch(body)
    server.call("PATCH", f"/experiments/{experiment}", {"shared": True})
    server.wait(experiment)
    stopping, refreshes, intervals = threading.Event(), [], []

    def listen(client):
        with client.stream("GET", f"/api/v1/experiments/{experiment}/events?summary=true") as stream:
            for _ in stream.iter_bytes():
                if stopping.is_set():
                    return

    def follow(client):
        rest, before = random.uniform(0, 5), None
        while not stopping.wait(rest):
            began = time.monotonic()
            seconds, rest = refresh(client, f"/experiments/{experiment}/compare", FIGURES_IN_VIEW)
            refreshes.append(seconds)
            if before:
                intervals.append(began - before)
            # As the page does: never sooner than the refresh took.
            rest, before = max(rest, sum(seconds)), began

    clients = [server.person(f"viewer {number}") for number in range(options.viewers)]
    refresh(server.client(TOKEN, ""), f"/experiments/{experiment}/compare")
    # Enough further seeds to outlast the measurement.
    server.call("POST", f"/experiments/{experiment}/seeds", {"seeds": list(range(3, options.seeds))})
    threading.excepthook = lambda failure: stopping.is_set() or print("viewer:", failure.exc_value)
    for duty in (listen, follow):
        for client in clients:
            client.base_url, client.headers["X-Refresh"] = server.url, "1"
            threading.Thread(target=duty, args=[client], daemon=True).start()
    cpu = process_figures(server.process.pid)[1]
    time.sleep(options.seconds)
    memory, used = process_figures(server.process.pid)
    stopping.set()
    return {
        "experiment at the end": server.get(f"/experiments/{experiment}")["counts"],
        "refreshes": len(refreshes),
        "between a viewer's refreshes (ms: median, 95th percentile)": spread(intervals),
        "the page": spread([seconds[0] for seconds in refreshes]),
        "a figure": spread([each for seconds in refreshes for each in seconds[1:]]),
        "web process cores": round((used - cpu) / options.seconds, 2),
        "web CPU ms for a refresh": round(1000 * (used - cpu) / max(len(refreshes), 1)),
        "web memory (MB)": round(memory),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["long", "crowd"])
    parser.add_argument("--kind", default="sgp", help="the algorithm of the long run")
    for name, default in {"refreshes": 40, "viewers": 100, "seconds": 30, "seeds": 60}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, closing(Server(home, worker_timeout=3600)) as server:
        print(json.dumps({"long": long_run, "crowd": crowd}[options.case](server, options), indent=2))


if __name__ == "__main__":
    main()
