"""Checking an experiment, estimating its cost, and queueing its runs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pydantic import BaseModel, Field, computed_field
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from evoscope.accounts import access
from evoscope.base import pool
from evoscope.base.errors import Conflict
from evoscope.base.settings import Settings
from evoscope.base.wording import counted, duration
from evoscope.experiments.naming import problem_names
from evoscope.experiments.problems import PreparedProblem, prepare, rows_of_seeds
from evoscope.experiments.spec import MAX_RUNS, ExperimentSpec, SuiteSpec, within
from evoscope.experiments.variants import Variant, variants_of
from evoscope.queue import control, plugins, presence, quotas
from evoscope.runs.profile import profile_of
from evoscope.storage import blobs
from evoscope.storage.models import Configuration, Experiment, Json, Run
from evoscope_engine.algorithms import BaseAlgorithm
from evoscope_engine.errors import InputError
from evoscope_engine.problems import pmlb
from evoscope_engine.problems.catalogue import SUITES
from evoscope_engine.problems.problem import Problem

MAX_PROBLEM_BYTES = 2 * quotas.GB
MAX_GENERATION_SECONDS = 300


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
    planned = Plan([], variants_of(spec))
    for position, problem_spec in spec.single_problems():
        with within(f"problems.{position}"):
            problem = prepare(session, visitor, problem_spec, spec.resplit)
        planned.problems.append(problem)
        if _stored_bytes(planned.problems, spec.seeds) > MAX_PROBLEM_BYTES:
            raise InputError("The problems of one experiment may hold 2 GB of numbers in all.", "problems")
        rows = Problem.from_bytes(problem.content)
        for variant in planned.variants:
            algorithm = f"algorithms.{variant.position}"
            require_memory(settings, variant.algorithm, *problem.shape, field=f"{algorithm}.population_size")
            try:
                variant.algorithm.check_problem(rows)
            except InputError as error:
                column = "uncertainty" if problem.description.get("uncertainty") else "weights"
                field = (
                    f"problems.{position}.{column}"
                    if error.field == "weights"
                    else f"{algorithm}.{error.field}"
                )
                raise InputError(str(error), field.removesuffix(".None")) from None
    if spec.resplit and not any(problem.description["resplit"] for problem in planned.problems):
        raise InputError("Resplit has no effect: none of these problems has rows drawn at random.", "resplit")
    return planned


def _stored_bytes(problems: Sequence[PreparedProblem], seeds: Sequence[int]) -> int:
    return sum(len(each.content) * (1 + len(seeds) * each.description["resplit"]) for each in problems)


def require_memory(settings: Settings, algorithm: BaseAlgorithm, rows: int, inputs: int, field: str) -> None:
    """Refuse a run that a worker could not hold, or could not share with others."""
    needed = algorithm.memory_bytes(rows, inputs) / quotas.GB
    if needed > settings.run_memory_gb:
        raise InputError(
            f"{algorithm.title} on {rows:,} rows needs about {needed:,.1f} GB of memory; a run's limit is"
            f" {settings.run_memory_gb:g} GB (EVOSCOPE_RUN_MEMORY_GB). Use a smaller population,"
            " smaller trees or fewer rows.",
            field,
        )
    # A worker changes runs only between generations.
    if (seconds := algorithm.generation_seconds(rows, inputs)) > MAX_GENERATION_SECONDS:
        raise InputError(
            f"One generation of {algorithm.title} on {rows:,} rows would take about"
            f" {duration(seconds)}, while others wait; the limit is {duration(MAX_GENERATION_SECONDS)}."
            " Use a smaller population or fewer rows, or set similarity_every to 0.",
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
        notes=[note for problem in planned.problems for note in problem.description["notes"]]
        + (
            [pmlb.suite_note()]
            if any(getattr(each, "suite", "") == "srbench" for each in spec.problems)
            else []
        ),
    )


def launch(session: Session, settings: Settings, visitor: access.Visitor, spec: ExperimentSpec) -> Experiment:
    planned = plan(session, settings, visitor, spec)
    owner = access.require_member(visitor)
    size = _stored_bytes(planned.problems, spec.seeds)
    runs = len(planned.problems) * len(planned.variants) * len(spec.seeds)
    quotas.require_room(session, owner, settings, more_bytes=size)

    problem_labels = problem_names([problem.description for problem in planned.problems])
    # Drawn before the first write, which on SQLite would hold up everyone else meanwhile.
    own_rows = _own_rows(planned.problems, spec.seeds)
    quotas.require_places(session, owner, settings, runs)
    digests = [blobs.store(session, problem.content) for problem in planned.problems]
    plugins.store_sources(
        session, (each.description.get("plugin", {}).get("name") for each in planned.problems)
    )
    experiment = Experiment(
        owner=owner,
        name=spec.name or _default_name(spec, problem_labels, planned.variants),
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
                profile=variant.algorithm.profile(problem.shape[1]).model_dump(mode="json"),
                swept=variant.swept,
                problem_digest=digest,
            )
            for problem, problem_label, digest in zip(planned.problems, problem_labels, digests, strict=True)
            for variant in planned.variants
        ],
    )
    session.add(experiment)
    session.flush()
    _queue_runs(session, experiment, experiment.configurations, spec.seeds, own_rows)
    return experiment


def add_seeds(session: Session, settings: Settings, experiment: Experiment, seeds: Sequence[int]) -> None:
    """Make each run of these seeds that the experiment lacks, whether it is new or was purged."""
    configurations = [each for each in experiment.configurations if profile_of(each).resumable]
    if "seeds" not in experiment.spec or not configurations:
        raise Conflict("Seeds cannot be added to this kind of experiment.")
    seeds = list(dict.fromkeys(seeds))
    if len(configurations) * len({*experiment.spec["seeds"], *seeds}) > MAX_RUNS:
        raise InputError(f"An experiment may have {MAX_RUNS:,} runs.", "seeds")
    by_seed = {each.problem_digest: each.problem for each in configurations if each.problem.get("resplit")}
    problems = [PreparedProblem(problem, blobs.load(session, digest)) for digest, problem in by_seed.items()]
    size = sum(len(problem.content) for problem in problems) * len(seeds)
    if size > MAX_PROBLEM_BYTES:
        raise InputError("The rows of these seeds would take more than 2 GB. Add fewer at a time.", "seeds")
    own_rows = _own_rows(problems, seeds)

    # Locks the experiment, so that two requests cannot both add a seed.
    this = Experiment.id == experiment.id
    session.execute(update(Experiment).where(this).values(stored_bytes=Experiment.stored_bytes + size))
    spec = session.execute(select(Experiment.spec).where(this)).scalar_one()
    made = select(Run.configuration_id, Run.seed).where(Run.experiment_id == experiment.id)
    present = {(configuration_id, seed) for configuration_id, seed in session.execute(made)}
    missing = {seed: sum((each.id, seed) not in present for each in configurations) for seed in seeds}
    if complete := [seed for seed in seeds if not missing[seed]]:
        raise InputError(f"The experiment already has seed {min(complete)}, perhaps in the trash.", "seeds")
    quotas.require_room(session, experiment.owner, settings, sum(missing.values()))
    experiment.spec = spec | {"seeds": list(dict.fromkeys(spec["seeds"] + seeds))}
    _queue_runs(session, experiment, configurations, seeds, own_rows, present)


def _own_rows(problems: Sequence[PreparedProblem], seeds: Sequence[int]) -> dict[tuple[str, int], bytes]:
    """The stored form of each resplit problem for each seed, by its name and hash, and the seed."""
    return {
        (_identity(problem.description), seed): content
        for problem in problems
        if problem.description["resplit"]
        for seed, content in zip(seeds, pool.run(rows_of_seeds, problem, seeds), strict=True)
    }


def _identity(description: Json) -> str:
    return f"{description['data_hash']} {description['name']}"


def _queue_runs(
    session: Session,
    experiment: Experiment,
    configurations: Sequence[Configuration],
    seeds: Sequence[int],
    own_rows: dict[tuple[str, int], bytes],
    present: Collection[tuple[int, int]] = (),
) -> None:
    digests = {key: blobs.store(session, content) for key, content in own_rows.items()}
    # Seed by seed, so that a comparison is balanced at every moment.
    runs = [
        {
            "configuration_id": each.id,
            "seed": seed,
            "own_problem_digest": digests.get((_identity(each.problem), seed)),
        }
        for seed in seeds
        for each in configurations
        if (each.id, seed) not in present
    ]
    control.submit(session, experiment, Run, runs)


def _default_name(spec: ExperimentSpec, problem_labels: Sequence[str], variants: Sequence[Variant]) -> str:
    algorithms = ", ".join(dict.fromkeys(variant.algorithm.title for variant in variants))
    problems = " and ".join(problem_labels) if len(problem_labels) < 3 else f"{len(problem_labels)} problems"
    if len(spec.problems) == 1 and isinstance(suite := spec.problems[0], SuiteSpec):
        problems = f"the {SUITES[suite.suite].title} suite"
    return f"{algorithms} on {problems}"[:200]
