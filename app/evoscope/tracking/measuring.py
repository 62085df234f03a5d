"""From one report to what is stored of it. This is the heavy part, and touches no database."""

import math
from dataclasses import dataclass, replace

import numpy as np

from evoscope.storage.models import Json
from evoscope.tracking.bodies import Report, parse
from evoscope_engine.errors import InputError
from evoscope_engine.formulas.tree import check_tree
from evoscope_engine.kernels.compiler import Floats
from evoscope_engine.measures.population import Population
from evoscope_engine.measures.record import Record
from evoscope_engine.problems.problem import Problem
from evoscope_engine.reported.behaviour import Behaviour, behaviour_of
from evoscope_engine.reported.population import ReportedPopulation
from evoscope_engine.reported.record import measures_of

# Outputs that the server computes for one generation, at 8 bytes each.
MAX_EVALUATED = 30_000_000


@dataclass(frozen=True)
class Past:
    """The last stored generation, and the run's result at that time."""

    generation: int | None
    result: Json | None


@dataclass(frozen=True)
class Measurement:
    record: Record
    population: bytes
    result: Json
    # None if no fitness was reported.
    maximise: bool | None


def measure(body: bytes, stored_problem: bytes, algorithm: Json, past: Past) -> Measurement:
    report, problem = parse(Report, body), Problem.from_bytes(stored_problem)
    generation = report.generation
    if generation is None:
        generation = 0 if past.generation is None else past.generation + 1
    behaviour = _behaviour(report, problem, algorithm["evaluate"])
    population = ReportedPopulation(report.trees, problem, algorithm["commutative"], behaviour, generation)
    fitness = None if report.fitness is None else np.array(report.fitness, dtype=np.float64)

    clocks = {"generation": generation, "evaluations": report.evaluations, "cpu_seconds": report.cpu_seconds}
    measures = {name: value for name, value in clocks.items() if value is not None}
    measures |= measures_of(population, fitness, report.maximise)
    best = _best_so_far(population, fitness, report.maximise, (past.result or {}).get("best"))
    if best:
        measures["best_length"] = best["length"]
        if "test_r2" in best:
            measures["test_r2"] = math.nan if best["test_r2"] is None else best["test_r2"]
    return Measurement(
        Record(generation, measures, {}, population.labelled.usage(problem.inputs)),
        population.to_bytes(),
        {"model": None, "front": [], "best": best},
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


def _best_so_far(
    population: ReportedPopulation, fitness: Floats | None, maximise: bool, before: Json | None
) -> Json | None:
    """By quality if there are outputs, or else by the engine's own fitness."""
    known = population.behaviour
    if known is not None:
        name, scores, sign = "quality", known.quality, 1
    elif fitness is not None and np.isfinite(fitness).any() and not (before and "quality" in before):
        name, scores, sign = "fitness", fitness, 1 if maximise else -1
    else:
        return before
    place = int(np.where(np.isfinite(scores), sign * scores, -np.inf).argmax())
    if before and name in before and sign * before[name] >= sign * scores[place]:
        return before
    best = {
        "generation": population.generation,
        "place": place,
        "formula": population.formula(population.trees[place]),
        "length": int(population.lengths()[place]),
        name: float(scores[place]),
    }
    if known is not None and known.test_r2 is not None:
        best["test_r2"] = known.test_r2 if math.isfinite(known.test_r2) else None
    return best
