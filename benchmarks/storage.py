"""The bytes that a default run on Poly-10 stores: `python -m benchmarks.storage`."""

import tempfile
from contextlib import closing

from sqlalchemy import func, select

from evoscope.storage.blocks import encode
from evoscope.storage.models import Ancestry, Run, SeriesBlock, Snapshot
from evoscope.storage.series import columns_of
from evoscope_engine import ALGORITHMS, Problem, Search
from tests.support.servers import Lab

PARTS = Snapshot.content, SeriesBlock.numbers, Ancestry.content


def engine_bytes(kind: str, ancestry: bool) -> int:
    """Snapshots and the whole population's series. A search without a seed keeps no ancestry."""
    search, rows, size = Search(Problem.builtin("poly10"), ALGORITHMS[kind](), 1), [], 0
    object.__setattr__(search._at, "seed", 1 if ancestry else None)
    for record in search:
        rows.append(record.measures)
        size += len(search.checkpoint()) if search.snapshot_due else 0
    return size + len(encode(columns_of(rows))["numbers"])


def main() -> None:
    print("| MB | Snapshots | Series | The winner's story | All | Ancestry aside |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as home, closing(Lab(home)) as lab:
        for kind in ("sgp", "osgp", "alps"):
            _, [run] = lab.complete(
                {"problems": [{"builtin": "poly10"}], "algorithms": [{"kind": kind}], "seeds": [1]}
            )
            with lab.database() as session:
                sizes = [
                    session.scalar(select(func.sum(func.length(part))).where(part.class_.run_id == run))
                    for part in PARTS
                ]
                sizes.append(session.get(Run, run).stored_bytes)
            sizes.append(sizes[-1] - sizes[-2] - engine_bytes(kind, True) + engine_bytes(kind, False))
            print(f"| {kind} |", *(f"{size / 1e6:.2f} |" for size in sizes), flush=True)


if __name__ == "__main__":
    main()
