"""The similarity study's results.json."""

from sqlalchemy.orm import Session

from evoscope.storage.models import Experiment, Json
from evoscope.studies.intervals import mean_of
from evoscope.studies.similarity.design import ALGORITHMS, PROBLEMS, RUNS, lacks_tower
from evoscope.studies.similarity.runs import MEASURES, Histories, History, finished_histories
from evoscope.studies.similarity.verdicts import judge_findings

# Measured in HeuristicLab 3.3.13, the chapter's software: the number of runs, the generation, then best and
# mean quality and genotypic and phenotypic similarity. Its ALPS on Tower selected by tournaments of 5.
HEURISTICLAB = (
    ("poly10", "sgp", 8, 100, 0.73, 0.38, 0.33, 0.32),
    ("poly10", "sgp", 8, 1000, 0.86, 0.44, 0.34, 0.29),
    ("tower", "sgp", 3, 200, 0.83, 0.49, 0.33, 0.41),
    ("poly10", "osgp", 6, 40, 0.71, 0.70, 0.53, 0.98),
    ("tower", "osgp", 3, 25, 0.85, 0.84, 0.50, 0.94),
    ("poly10", "alps", 2, 299, 0.93, 0.23, 0.12, 0.11),
    ("tower", "alps", 2, 99, 0.83, 0.45, 0.16, 0.44),
)
COMPARED = MEASURES[:4]


def similarity_results(session: Session, experiment: Experiment) -> Json:
    histories = finished_histories(session, experiment)
    limits = {each["kind"]: each.get("generations") for each in experiment.spec["algorithms"]}
    notes = []
    if lacks_tower(experiment):
        notes.append("The Tower data was not available: this covers Poly-10, and claims on Tower stay open.")
    if any(limits.values()):
        notes.append(
            f"A quick study: {len(experiment.spec['seeds'])} seeds, at most {limits['sgp']} generations."
            f" The chapter has {RUNS} and 1,000, so expect wide intervals and few clear verdicts."
        )
    return {
        "settings": experiment.spec,
        "notes": notes,
        "findings": judge_findings(histories),
        "configurations": [
            _configuration(problem, algorithm, histories[problem, algorithm])
            for algorithm in ALGORITHMS
            for problem in PROBLEMS
            if (problem, algorithm) in histories
        ],
        "heuristiclab": _beside_heuristiclab(histories, limits),
    }


def _names(problem: str, algorithm: str) -> Json:
    return {
        "problem": problem,
        "algorithm": algorithm,
        "label": f"{ALGORITHMS[algorithm]}, {PROBLEMS[problem]}",
    }


def _configuration(problem: str, algorithm: str, runs: dict[int, History]) -> Json:
    """A run's end. In ALPS that is the generation before its last reseeding, when every layer is settled."""
    ends = [
        {"seed": seed}
        | {name: float(run.whole[name][-2 if run.layers else -1]) for name in ("generation", *MEASURES)}
        for seed, run in sorted(runs.items())
    ]
    means = {name: mean_of([end[name] for end in ends]) for name in ("generation", *MEASURES)}
    return _names(problem, algorithm) | {"end": means, "runs": ends}


def _beside_heuristiclab(histories: Histories, limits: dict[str, int | None]) -> list[Json]:
    """A run that converged earlier keeps its last value."""
    rows = []
    for problem, algorithm, count, generation, *figures in HEURISTICLAB:
        runs = histories.get((problem, algorithm), {}).values()
        if runs and generation <= (limits[algorithm] or generation):
            ours = {
                name: mean_of([run.whole[name][min(generation, run.last)] for run in runs])
                for name in COMPARED
            }
            theirs = dict(zip(COMPARED, figures, strict=True)) | {"runs": count}
            rows.append(
                _names(problem, algorithm) | {"generation": generation, "ours": ours, "theirs": theirs}
            )
    return rows
