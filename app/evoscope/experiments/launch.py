"""Checking an experiment, estimating its cost, and queueing its runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel, Field, computed_field
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from evoscope.accounts import access
from evoscope.base.errors import Conflict
from evoscope.base.settings import Settings
from evoscope.base.wording import counted, duration
from evoscope.experiments.problems import PreparedProblem, prepare
from evoscope.experiments.spec import MAX_RUNS, ExperimentSpec
from evoscope.experiments.variants import Variant, distinct, variants_of
from evoscope.queue import control, presence, quotas
from evoscope.storage import blobs
from evoscope.storage.models import Configuration, Experiment, Run
from evoscope_engine.algorithms import Algorithm
from evoscope_engine.errors import InputError

MAX_PROBLEM_BYTES = 2 * quotas.GB


class Estimate(BaseModel):
    configurations: int
    runs: int
    cpu_seconds: float = Field(description="A rough figure for all runs together.")
    seconds: float = Field(description="The same, spread over the workers now alive.")
    workers: int
    notes: list[str] = Field(description="What was left out of the data, and why.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def headline(self) -> str:
        return f"{counted(self.runs, 'run')}, roughly {duration(self.seconds)}"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def explanation(self) -> str:
        seeds = counted(self.runs // self.configurations, "seed")
        configurations = counted(self.configurations, "configuration")
        return f"{configurations} × {seeds}, on {counted(self.workers, 'worker')}."


@dataclass(frozen=True)
class Plan:
    problems: list[PreparedProblem]
    variants: list[Variant]


def plan(session: Session, settings: Settings, visitor: access.Visitor, spec: ExperimentSpec) -> Plan:
    """Everything that can be refused is refused here, before anything is stored."""
    access.require_member(visitor)
    variants = variants_of(spec)
    problems: list[PreparedProblem] = []
    for position, problem_spec in enumerate(spec.problems):
        try:
            problems.append(prepare(session, visitor, problem_spec))
        except InputError as error:
            raise InputError(
                str(error), ".".join(filter(None, [f"problems.{position}", error.field]))
            ) from None
        if sum(len(problem.content) for problem in problems) > MAX_PROBLEM_BYTES:
            raise InputError("The problems of one experiment may hold 2 GB of numbers in all.", "problems")
        for variant in variants:
            field = f"algorithms.{variant.position}.population_size"
            require_memory(settings, variant.algorithm, *problems[-1].shape, field=field)
    return Plan(problems, variants)


def require_memory(settings: Settings, algorithm: Algorithm, rows: int, inputs: int, field: str) -> None:
    needed = algorithm.memory_bytes(rows, inputs) / quotas.GB
    if needed > settings.run_memory_gb:
        raise InputError(
            f"{algorithm.title} on {rows:,} rows needs about {needed:,.1f} GB of memory; a run's limit is"
            f" {settings.run_memory_gb:g} GB (EVOSCOPE_RUN_MEMORY_GB). Use a smaller population,"
            " smaller trees or fewer rows.",
            field,
        )


def estimate(session: Session, settings: Settings, visitor: access.Visitor, spec: ExperimentSpec) -> Estimate:
    planned = plan(session, settings, visitor, spec)
    each = [v.algorithm.estimated_seconds(*p.shape) for p in planned.problems for v in planned.variants]
    workers = len(presence.alive(session))
    cpu_seconds = sum(each) * len(spec.seeds)
    return Estimate(
        configurations=len(each),
        runs=len(each) * len(spec.seeds),
        cpu_seconds=cpu_seconds,
        seconds=max(*each, cpu_seconds / max(workers, 1)),
        workers=workers,
        notes=[note for problem in planned.problems for note in problem.description["notes"]],
    )


def launch(session: Session, settings: Settings, visitor: access.Visitor, spec: ExperimentSpec) -> Experiment:
    planned = plan(session, settings, visitor, spec)
    owner = access.require_member(visitor)
    size = sum(len(problem.content) for problem in planned.problems)
    runs = len(planned.problems) * len(planned.variants) * len(spec.seeds)
    quotas.require_room(session, owner, settings, runs, size)

    problem_labels = distinct([_problem_label(problem) for problem in planned.problems])
    digests = [blobs.store(session, problem.content) for problem in planned.problems]
    experiment = Experiment(
        owner=owner,
        name=spec.name or _default_name(problem_labels, planned.variants),
        notes=spec.notes,
        tags=list(dict.fromkeys(spec.tags)),
        spec=spec.as_written() | {"seeds": spec.seeds},
        stored_bytes=size,
        configurations=[
            Configuration(
                label=variant.label if len(digests) == 1 else f"{problem_label} · {variant.label}",
                problem_label=problem_label,
                algorithm_label=variant.label,
                problem=problem.description,
                algorithm=variant.algorithm.model_dump(mode="json"),
                swept=variant.swept,
                problem_digest=digest,
            )
            for problem, problem_label, digest in zip(planned.problems, problem_labels, digests, strict=True)
            for variant in planned.variants
        ],
    )
    session.add(experiment)
    session.flush()
    _queue_runs(session, experiment, spec.seeds)
    return experiment


def add_seeds(session: Session, settings: Settings, experiment: Experiment, seeds: Sequence[int]) -> None:
    if "seeds" not in experiment.spec or not experiment.configurations:
        raise Conflict("Seeds cannot be added to this kind of experiment.")
    # Locks the experiment, so that two requests cannot both add a seed.
    session.execute(update(Experiment).where(Experiment.id == experiment.id).values(name=Experiment.name))
    spec = session.execute(select(Experiment.spec).where(Experiment.id == experiment.id)).scalar_one()
    seeds = list(dict.fromkeys(seeds))
    if present := set(seeds) & set(spec["seeds"]):
        raise InputError(f"The experiment already has seed {min(present)}.", "seeds")
    if len(experiment.configurations) * (len(spec["seeds"]) + len(seeds)) > MAX_RUNS:
        raise InputError(f"An experiment may have {MAX_RUNS:,} runs.", "seeds")
    quotas.require_room(session, experiment.owner, settings, len(experiment.configurations) * len(seeds))
    experiment.spec = spec | {"seeds": spec["seeds"] + seeds}
    _queue_runs(session, experiment, seeds)


def _queue_runs(session: Session, experiment: Experiment, seeds: Sequence[int]) -> None:
    # Seed by seed, so that a comparison is balanced at every moment.
    runs = [
        {"configuration_id": each.id, "seed": seed} for seed in seeds for each in experiment.configurations
    ]
    control.submit(session, experiment, Run, runs)


def _problem_label(problem: PreparedProblem) -> str:
    name, target = problem.description["name"], problem.description["target"]
    return f"{target} in {name}" if "dataset" in problem.description else str(name)


def _default_name(problem_labels: Sequence[str], variants: Sequence[Variant]) -> str:
    algorithms = ", ".join(dict.fromkeys(variant.algorithm.title for variant in variants))
    problems = " and ".join(problem_labels) if len(problem_labels) < 3 else f"{len(problem_labels)} problems"
    return f"{algorithms} on {problems}"[:200]
