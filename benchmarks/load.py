"""Load on loopback: `python -m benchmarks.load sqlite|postgresql`.

The store holds 10,000 finished runs of 500 generations, copied from one real run. Viewers follow live runs
as the run page does: an event stream each, plus the page and its figures as often as the server allows.
"""

import argparse
import json
import random
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
from sqlalchemy import insert, select, text

from evoscope.storage import series
from evoscope.storage.models import Configuration, Experiment, Run
from tests.support.postgres import Cluster
from tests.support.servers import TOKEN, Server, spec, wait_for

RUNS_PER_EXPERIMENT = 100
FIGURES_IN_VIEW = ("quality", "similarity")


def columns_of(row):
    return {
        column.key: getattr(row, column.key) for column in row.__mapper__.column_attrs if column.key != "id"
    }


def populate(server, runs):
    _, [first] = server.complete(spec(generations=499))
    with server.database() as session:
        run, numbers = session.get(Run, first), series.read(session, first)
        for _ in range(runs // RUNS_PER_EXPERIMENT):
            session.add(experiment := Experiment(**columns_of(run.experiment)))
            session.flush()
            place = {"experiment_id": experiment.id}
            session.add(configuration := Configuration(**columns_of(run.configuration) | place))
            session.flush()
            place["configuration_id"] = configuration.id
            copies = [columns_of(run) | place | {"seed": seed} for seed in range(RUNS_PER_EXPERIMENT)]
            for run_id in session.scalars(insert(Run).returning(Run.id), copies).all():
                series.append(session, run_id, {series.WHOLE: numbers})
            session.commit()
        session.execute(text("ANALYZE"))
        session.commit()


def process_figures(pid):
    """Resident megabytes and CPU seconds."""
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return int(fields[21]) * 4096 / 1e6, (int(fields[11]) + int(fields[12])) / 100


class Load:
    def __init__(self, server, live_runs):
        self.server, self.live_runs = server, live_runs
        self.stopping = threading.Event()
        self.written = {}
        self.arrivals = []

    def watch_writes(self):
        """When each batch was written. The next batch's oldest generation is born after that."""
        query = select(Run.id, Run.generation, Run.changed_at).where(Run.id.in_(self.live_runs))
        while not self.stopping.wait(0.1):
            with self.server.database() as session:
                for run, generation, at in session.execute(query):
                    self.written.setdefault((run, generation), at)

    def listen(self, run):
        client = self.server.client(TOKEN)
        after = client.get(f"/runs/{run}").json()["generation"]
        with client.stream("GET", f"/runs/{run}/events", params={"after": after}) as stream:
            for line in stream.iter_lines():
                if line.startswith('data: {"run_id"'):
                    oldest = line.partition('"generation":[')[2][:12].replace("]", ",").partition(",")[0]
                    self.arrivals.append((run, int(oldest), time.time()))
                if self.stopping.is_set():
                    return

    def refresh(self, run):
        client, rest = self.server.client(TOKEN, ""), random.uniform(0, 5)
        client.headers["X-Refresh"] = "1"
        while not self.stopping.wait(rest):
            rest = float(client.get(f"/runs/{run}").headers["X-Refresh-After"])
            for name in FIGURES_IN_VIEW:
                client.get(f"/api/v1/runs/{run}/figures/{name}?points=1500").raise_for_status()

    def delays(self, since):
        born = [(self.written.get((run, oldest - 1)), at) for run, oldest, at in self.arrivals if at > since]
        return [at - written for written, at in born if written]


def worker_cost(server, workers, seconds=15):
    """What PostgreSQL does for each busy worker, before any viewer has come."""

    def totals():
        with server.database() as session:
            processes = session.execute(text("SELECT pid, backend_type FROM pg_stat_activity")).all()
            logged = session.scalar(text("SELECT pg_current_wal_lsn() - '0/0'"))
        cpu = {pid: process_figures(pid)[1] for pid, kind in processes if kind != "autovacuum worker"}
        return cpu, float(logged), sum(kind == "client backend" for _, kind in processes)

    with server.database() as session:
        session.execute(text("CHECKPOINT"))
    cpu_before, logged_before, _ = totals()
    time.sleep(seconds)
    cpu, logged, connections = totals()
    return {
        "cores": round(sum(cpu[pid] - cpu_before.get(pid, 0) for pid in cpu) / seconds / workers, 3),
        "log MB/s": round((logged - logged_before) / 1e6 / seconds / workers, 2),
        "connections, the web process's and ours included": connections,
    }


def measure(server, options):
    ranges = {name: [-1, 1] for name in "abcde"}
    problem = {"formula": "a*b + c*d*e", "ranges": ranges, "noise": 0.2, "rows": options.rows}
    endless = spec(seeds=range(options.workers), population_size=500, generations=10**9)
    _, live_runs = server.launch(endless | {"problems": [problem]})
    wait_for(lambda: all(server.get(f"/runs/{run}")["generation"] for run in live_runs))
    cost = worker_cost(server, options.workers) if options.database == "postgresql" else None
    load = Load(server, live_runs)
    threading.excepthook = lambda failure: load.stopping.is_set() or print("viewer:", failure.exc_value)
    threading.Thread(target=load.watch_writes, daemon=True).start()
    for viewer in range(options.viewers):
        for duty in (load.listen, load.refresh):
            threading.Thread(target=duty, args=[live_runs[viewer % len(live_runs)]], daemon=True).start()
        time.sleep(0.1)

    experiments = options.runs // RUNS_PER_EXPERIMENT
    paths = {
        "experiment list": lambda: "/experiments?limit=50",
        "run list": lambda: f"/experiments/{random.randint(2, experiments)}/runs",
        "series": lambda: f"/runs/{random.randint(2, options.runs)}/series",
    }
    times, memory = defaultdict(list), []
    began, cpu_before = time.time(), process_figures(server.process.pid)[1]
    while time.time() < began + options.seconds:
        for name, path in paths.items():
            started = time.perf_counter()
            server.api.get(path()).raise_for_status()
            times[name].append(time.perf_counter() - started)
            time.sleep(0.1)
        memory.append(process_figures(server.process.pid)[0])
    load.stopping.set()
    times["generation to viewer"] = load.delays(began)
    return {
        "milliseconds (count, median, 95th percentile)": {
            name: [len(values), *np.percentile(1000 * np.array(values), [50, 95]).round()]
            for name, values in times.items()
        },
        "cost of a busy worker": cost,
        "web memory by quarter (MB)": [round(max(quarter)) for quarter in np.array_split(memory, 4)],
        "web process cores": round(
            (process_figures(server.process.pid)[1] - cpu_before) / options.seconds, 2
        ),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", choices=["sqlite", "postgresql"])
    for name, default in {"runs": 10_000, "viewers": 100, "workers": 1, "seconds": 60, "rows": 3136}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with ExitStack() as stack:
        home, url = stack.enter_context(tempfile.TemporaryDirectory()), None
        if options.database == "postgresql":
            stack.callback((cluster := Cluster(options="")).remove)
            url = cluster.new_database()
        server = stack.enter_context(closing(Server(home, url, workers=options.workers)))
        populate(server, options.runs)
        print(json.dumps(measure(server, options), indent=2))


if __name__ == "__main__":
    main()
