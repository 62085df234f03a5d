"""The fault run: `python -m tests.faults.campaign sqlite|postgresql [--runs N] [--faults N] [--seed N]`.

Faults strike while a worker is in the middle of a run. Afterwards every run must equal the same seed's run
on the bare engine. As root, it runs in namespaces of its own, to fill a disk and cut a network too.
"""

import argparse
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from evoscope.storage import series
from evoscope_engine import Problem
from evoscope_engine.algorithms import ALGORITHMS
from evoscope_engine.search.search import Search
from tests.faults.site import Site, shell
from tests.support.servers import ENDED, spec, wait_for

UNSHARE = ["unshare", "--net", "--mount"]
RUNS = [
    spec("sgp", population_size=100, generations=500),
    spec("alps", population_size=40, generations=150),
    spec("osgp", population_size=60, generations=25),
    spec("sgp", population_size=50, generations=600, snapshot_every=250),
]


def can_isolate():
    try:
        return subprocess.run([*UNSHARE, "ip", "link"], capture_output=True, check=False).returncode == 0
    except FileNotFoundError:
        return False


def differs(web, run):
    view = web.get(f"/runs/{run}")
    if view["state"] != "finished":
        return f"run {run} is {view['state']}: {view['error']}"
    algorithm = ALGORITHMS[view["algorithm"]["kind"]].model_validate(view["algorithm"])
    search = Search(Problem.builtin("poly10"), algorithm, view["seed"])
    records = list(search)
    expected = {None: [record.measures for record in records]}
    for record in records:
        for layer, measures in record.layers.items():
            expected.setdefault(layer, []).append(measures)
    for layer, rows in expected.items():
        stored = web.get(f"/runs/{run}/series", **({} if layer is None else {"layer": layer}))
        if stored | {"cpu_seconds": None} != series.as_lists(series.columns_of(rows)) | {"cpu_seconds": None}:
            return f"run {run} has other series (layer {layer})"
    if web.get(f"/runs/{run}/model") != search.model().to_json():
        return f"run {run} has another model"
    if web.get(f"/runs/{run}/population")["trees"] != search.population().to_json():
        return f"run {run} has another last population"
    return None


def campaign(site, runs, faults, seed):
    web, chance = site.web, random.Random(seed)
    bodies = (body | {"seeds": [number]} for number, body in enumerate(itertools.cycle(RUNS)))
    launched = {}

    def launch():
        experiment, [run] = web.launch(next(bodies))
        launched[run] = experiment

    def worker_to_strike():
        while sum(web.get(f"/runs/{run}")["state"] not in ENDED for run in list(launched)[-6:]) < 4:
            launch()
        return site.busy_worker(site.machines[-1])

    plan = list(itertools.islice(itertools.cycle(site.faults()), faults or len(site.faults())))
    chance.shuffle(plan)
    for fault in plan:
        site.wait_until_sound()
        pid = wait_for(worker_to_strike)
        print(time.strftime("%H:%M:%S"), fault.__name__, file=sys.stderr, flush=True)
        fault(pid)
    while len(launched) < runs:
        launch()
    for experiment in launched.values():
        web.wait(experiment)

    wrong = [problem for run in launched if (problem := differs(web, run))]
    wrong += [
        f"poisoned run {run}"
        for run in site.poisoned
        if "worker died" not in web.get(f"/runs/{run}")["error"]
    ]
    return {"runs": len(launched), "faults": Counter(fault.__name__ for fault in plan), "wrong": wrong}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", choices=["sqlite", "postgresql"])
    parser.add_argument("--runs", type=int, default=200, help="the fewest runs")
    parser.add_argument("--faults", type=int, default=56, help="0: one of each kind")
    parser.add_argument("--seed", type=int, default=1, help="of the order of faults")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.isolated:
        shell("ip link set lo up")
    elif can_isolate():
        os.execvp("unshare", [*UNSHARE, sys.executable, "-m", __spec__.name, *sys.argv[1:], "--isolated"])

    started, folder = time.monotonic(), Path(tempfile.mkdtemp(prefix="evoscope-faults-"))
    folder.chmod(0o711)
    with closing(Site(folder, options.database == "postgresql", options.isolated)) as site:
        report = campaign(site, options.runs, options.faults, options.seed)
    logs = "".join(path.read_text() for path in folder.glob("*.log"))
    report |= {
        "requeued_after_lost_worker": logs.count("job of a lost worker taken back"),
        "interrupted_by_outage": logs.count("job interrupted"),
        "writes_refused": logs.count("writes were refused"),
        "seconds": round(time.monotonic() - started),
        "logs": str(folder),
    }
    print(json.dumps(report, indent=2))
    sys.exit(bool(report["wrong"]))


if __name__ == "__main__":
    main()
