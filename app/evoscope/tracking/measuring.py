"""From one report to what is stored of it. This is the heavy part, and touches no database."""

import math
from dataclasses import dataclass, replace

import numpy as np

from evoscope.client.reports import Report, parse
from evoscope.storage.models import Json
from evoscope_engine.ancestry.reported import Descent, descend
from evoscope_engine.errors import InputError
from evoscope_engine.formulas.tree import check_tree
from evoscope_engine.kernels.compiler import Floats
from evoscope_engine.measures.population import Population
from evoscope_engine.measures.record import Record
from evoscope_engine.problems.problem import Problem
from evoscope_engine.reported.behaviour import DIGITS, Behaviour, behaviour_of
from evoscope_engine.reported.population import ReportedPopulation
from evoscope_engine.reported.record import measures_of

# Outputs that the server computes for one generation, at 8 bytes each.
MAX_EVALUATED = 30_000_000


@dataclass(frozen=True)
class Past:
    """The last stored generation, and the run's result and ancestry at that time."""

    generation: int | None
    result: Json | None
    ancestry: bytes | None


@dataclass(frozen=True)
class Measurement:
    record: Record
    population: bytes
    result: Json
    descent: Descent
    # None if no fitness was reported.
    maximise: bool | None


def measure(body: bytes, stored_problem: bytes, algorithm: Json, past: Past) -> Measurement:
    report, problem = parse(Report, body), Problem.from_bytes(stored_problem)
    following = 0 if past.generation is None else past.generation + 1
    generation = following if report.generation is None else report.generation
    behaviour = _behaviour(report, problem, algorithm["evaluate"])
    population = ReportedPopulation(report.trees, problem, algorithm["commutative"], behaviour, generation)
    fitness = None if report.fitness is None else np.array(report.fitness, dtype=np.float64)

    clocks = {"generation": generation, "evaluations": report.evaluations, "cpu_seconds": report.cpu_seconds}
    measures = {name: value for name, value in clocks.items() if value is not None}
    measures |= measures_of(population, fitness, report.maximise)
    # After a gap, parents would index a generation that is not here.
    parents = report.parents if generation == following else None
    merit = _merit(behaviour, fitness, report.maximise, len(population))
    descent = descend(past.ancestry, generation, merit, parents, report.operators, report.trees)
    measures |= descent.series
    best = _best_so_far(population, merit, fitness, (past.result or {}).get("best"))
    if best:
        measures["best_length"] = best["length"]
        if "test_r2" in best:
            measures["test_r2"] = math.nan if best["test_r2"] is None else best["test_r2"]
    return Measurement(
        Record(generation, measures, {}, population.labelled.usage(problem.inputs)),
        population.to_bytes(),
        {"model": None, "front": [], "best": best},
        descent,
        None if fitness is None else report.maximise,
    )


def _behaviour(report: Report, problem: Problem, evaluate: bool) -> Behaviour | None:
    if report.measured:
        return report.measured.behaviour()
    if report.outputs is not None:
        widths = sorted({problem.train_rows, len(problem.y)})
        for number, row in enumerate(report.outputs):
            if len(row) not in widths or len(row) != len(report.outputs[0]):
                wanted = " or all ".join(f"{width:,}" for width in widths)
                raise InputError(
                    f"Tree {number} has {len(row):,} outputs; every tree needs {wanted} rows' worth.",
                    f"outputs.{number}",
                )
        return behaviour_of(np.array(report.outputs, dtype=np.float64), problem.y, problem.train_rows)
    if not evaluate:
        return None
    if len(report.trees) * len(problem.y) > MAX_EVALUATED:
        raise InputError(f"The server computes at most {MAX_EVALUATED:,} outputs for a generation.", "trees")
    on_all_rows = replace(problem, train_rows=len(problem.y))
    for number, tree in enumerate(report.trees):
        try:
            check_tree(tree, problem.inputs)
        except InputError as error:
            raise InputError(f"Tree {number} cannot be evaluated. {error}", f"trees.{number}") from None
    outputs = Population.from_json(report.trees, on_all_rows).outputs()
    return behaviour_of(outputs, problem.y, problem.train_rows)


def _merit(behaviour: Behaviour | None, fitness: Floats | None, maximise: bool, trees: int) -> Floats:
    """Quality if there are outputs, or else the engine's own fitness. Higher is better, and -inf invalid."""
    if behaviour is not None:
        return np.where(np.isnan(behaviour.spread), -np.inf, behaviour.quality.round(DIGITS))
    if fitness is not None:
        return np.where(np.isfinite(fitness), fitness if maximise else -fitness, -np.inf)
    return np.full(trees, np.nan)


def _best_so_far(
    population: ReportedPopulation, merit: Floats, fitness: Floats | None, before: Json | None
) -> Json | None:
    known, place = population.behaviour, int(merit.argmax())
    # Quality and fitness do not compare, so a tree with outputs goes before any without.
    rank = [known is not None, float(merit[place])]
    if not math.isfinite(merit[place]) or (before and before["rank"] >= rank):
        return before
    best: Json = {
        "generation": population.generation,
        "rank": rank,
        "formula": population.formula(population.trees[place]),
        "length": int(population.lengths()[place]),
    }
    if known is not None:
        best["quality"] = float(merit[place])
    elif fitness is not None:
        best["fitness"] = float(fitness[place])
    if known is not None and known.test_r2 is not None:
        best["test_r2"] = known.test_r2 if math.isfinite(known.test_r2) else None
    return best
