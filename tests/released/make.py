"""Store what this release writes, for every later one to open: `python -m tests.released.make`.

Run it once for each release. The folders of earlier releases are never changed.
"""

import gzip
import json
import tempfile
from contextlib import closing
from pathlib import Path

from evoscope import __version__
from tests.support.servers import Lab, environment, evoscope, spec

TABLE = "T (°C),dose,batch,yield\n" + "".join(
    f"{20 + n % 7},{n % 5 / 4},{('old', 'new')[n % 2]},{(20 + n % 7) * (n % 5) / (4 - n % 2) + n % 3 / 10}\n"
    for n in range(40)
)
COLUMNS = {"T (°C)": [20.5, 25.0], "dose": [0.1, 0.9], "batch": ["old", "new"]}
REPORT = {"trees": [["sq", {"x1": 1}], ["if", 1, {"x1": 2}, 0]], "outputs": [[1, 4, 9], [2, 4, 6]]}


def fill(lab):
    problem = {"dataset": lab.upload(TABLE.encode())["id"], "target": "yield"}
    small = {"population_size": 12, "generations": 6, "snapshot_every": 3}
    _, [fitted] = lab.complete(
        {"problems": [problem], "algorithms": [{"kind": "fit", "max_evaluations": 1000}]}
    )
    moving = problem | {"schedule": [{"generation": 5, "formula": "abs(dose - 0.3)^0.7 * sin(9*dose)"}]}
    algorithms = [{"kind": kind, **small} for kind in ("sgp", "osgp", "fit", "nsga2", "afpo", "map_elites")]
    algorithms.append({"kind": "alps", "age_gap": 2, "age_limits": [2, 4], **small})
    algorithms.append({"kind": "islands", "islands": 2, "migration_every": 2, "migrants": 1, **small})
    paused = []
    for algorithm in algorithms:
        _, [run] = lab.launch(spec() | {"problems": [moving], "algorithms": [algorithm], "tags": ["paused"]})
        for _ in range(3):
            lab.work_once(stopping=True)
        lab.call("POST", f"/runs/{run}/pause")
        paused.append(run)
    # Long enough for its series to be deflated.
    _, [long] = lab.complete(spec(population_size=4, generations=200, snapshot_every=0, functions=["add"]))
    tracked = lab.call("POST", "/tracked-runs", {"name": "Theirs", "X": [[1], [2], [3]], "y": [1, 4, 9]})[
        "id"
    ]
    for parents in ([[], []], [[0], [0, 1]]):
        lab.call("POST", f"/runs/{tracked}/generations", REPORT | {"parents": parents})
    lab.call("POST", f"/runs/{tracked}/finish")
    answers = [
        f"/runs/{fitted}/ancestry",
        *(f"/runs/{tracked}/{part}" for part in ("series", "population", "ancestry")),
        "/datasets/1",
        f"/runs/{long}/series",
        *(f"/runs/{run}/{part}" for run in [fitted, *paused] for part in ("series", "model")),
    ]
    return {
        "fitted": fitted,
        "paused": paused,
        "answers": {path: lab.get(path) for path in answers},
        "trees": {run: lab.get(f"/runs/{run}/population")["trees"] for run in paused},
        "columns": COLUMNS,
        "predictions": lab.call("POST", f"/runs/{fitted}/predict", {"columns": COLUMNS})["predictions"],
    }


if __name__ == "__main__":
    folder = Path(__file__).parent / __version__
    folder.mkdir()
    with tempfile.TemporaryDirectory() as home:
        with closing(Lab(home)) as lab:
            expected = fill(lab)
            (folder / "model.json").write_bytes(
                lab.api.get(f"/runs/{expected['fitted']}/model/export?format=json").content
            )
        evoscope("backup", folder / "store.backup", env=environment(home)).check_returncode()
        assert not Path(home, "evoscope.sqlite-wal").exists()
        (folder / "evoscope.sqlite.gz").write_bytes(gzip.compress(Path(home, "evoscope.sqlite").read_bytes()))
    (folder / "expected.json").write_text(json.dumps(expected))
