"""The bytes of a default run's snapshots: `python benchmarks/engine_storage.py`."""

from evoscope_engine import AlpsGP, OffspringSelectionGP, Problem, Search, StandardGP


def main() -> None:
    print("| Algorithm | Snapshots | MB |\n|---|---|---|")
    for algorithm in (StandardGP(), OffspringSelectionGP(), AlpsGP()):
        search = Search(Problem.builtin("poly10"), algorithm.changed(similarity_every=0), 1)
        sizes = [len(search.checkpoint()) for _ in search if search.snapshot_due]
        print(f"| {algorithm.title} | {len(sizes)} | {sum(sizes) / 1e6:.2f} |", flush=True)


if __name__ == "__main__":
    main()
