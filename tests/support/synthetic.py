"""Experiments whose series are given, not evolved, so that their statistics are known."""

import numpy as np

from evoscope.accounts import users
from evoscope.storage import blobs, series
from evoscope.storage.models import Configuration, Experiment, Run, State
from evoscope_engine.algorithms import ALGORITHMS
from evoscope_engine.problems.problem import Problem


def made_up(quality, state=State.FINISHED, cost=100, **more):
    """A run with this best quality by generation, at `cost` evaluations for each."""
    generation = np.arange(len(quality), dtype=float)
    clocks = {
        "generation": generation,
        "evaluations": cost * (generation + 1),
        "cpu_seconds": (generation + 1) / 64,
    }
    measures = {"best_quality": quality, "genotypic_similarity": np.full(len(quality), 0.5), **more}
    return state, clocks | {name: np.asarray(values, dtype=float) for name, values in measures.items()}


def with_dips(random, generations=1000):
    """Every series that a real run has. Quality dips for one generation in every twenty."""
    length = generations + 1
    rising = np.linspace(0.5, random.uniform(0.7, 0.95), length)
    quality = np.where(np.arange(length) % 20 == 19, rising - 0.4, rising)
    shares = ("mean_quality", "genotypic_similarity", "phenotypic_similarity", "test_r2", "invalid_share")
    noisy = {name: 0.6 * rising + random.uniform(0, 0.1, length) for name in shares}
    return made_up(
        quality, **noisy, mean_length=random.normal(40, 1, length), best_length=np.full(length, 45)
    )


def store(evoscope, runs_by_label, problem=None, settings=None):
    """Store one configuration for each label, and return the experiment's id and its runs' ids.

    The generation limit is that of a label's longest run, so shorter finished ones stopped by themselves.
    """
    described = {"name": "Made up", "inputs": ["x"], "train_rows": 10, "test_rows": 10, "data_hash": "0"}
    with evoscope.database.begin() as session:
        experiment = Experiment(owner=users.owner(session), name="Made up", spec={})
        digest = blobs.store(session, Problem.from_arrays(np.eye(20), np.arange(20)).to_bytes())
        runs = []
        for label, made in runs_by_label.items():
            limit = max(len(columns["generation"]) for _, columns in made) - 1
            own = {"generations": max(limit, 0)} | (settings or {}).get(label, {})
            configuration = Configuration(
                label=label,
                problem_label="Made up",
                algorithm_label=label,
                problem=described | (problem or {}),
                algorithm=ALGORITHMS["sgp"](**own).model_dump(mode="json"),
                problem_digest=digest,
            )
            experiment.configurations.append(configuration)
            for seed, (state, columns) in enumerate(made, 1):
                last = {name: values[-1] for name, values in series.as_lists(columns).items() if values}
                run = Run(experiment=experiment, configuration=configuration, owner_id=experiment.owner.id)
                run.seed, run.state, run.latest, run.generation = (
                    seed,
                    state,
                    last or None,
                    last.get("generation"),
                )
                runs.append((run, columns))
        session.add_all(run for run, _ in runs)
        session.flush()
        for run, columns in runs:
            series.append(session, run.id, {series.WHOLE: columns})
        return experiment.id, [run.id for run, _ in runs]
