"""The models of a run that trade error against size."""

import numpy as np
from sqlalchemy.orm import Session

from evoscope.analysis.models.data import RunData
from evoscope.base import pool
from evoscope.runs import results
from evoscope.runs.profile import profile_of
from evoscope.runs.recent import Recent, identity
from evoscope.storage import snapshots
from evoscope.storage.models import UNFINISHED, Run
from evoscope_engine.algorithms.fit.fronts import undominated
from evoscope_engine.formulas.evaluate import evaluate_tree
from evoscope_engine.formulas.tree import Tree, tree_size
from evoscope_engine.measures.population import Population
from evoscope_engine.model import Model
from evoscope_engine.problems.problem import Problem

MAX_DRAWN = 30
_drawn = Recent(64)


def front_of(session: Session, run: Run) -> list[Model]:
    """Smallest first. An algorithm that keeps no front gets one, when it ends, from its last population."""
    kept = results.front(session, run)
    if len(kept) != 1 or run.state in UNFINISHED or run.configuration.algorithm["kind"] == "fit":
        return kept
    if run.generation not in snapshots.generations(session, run.id):
        return kept

    def draw() -> list[Model]:
        checkpoint = snapshots.load(session, run.id).content
        scaled = profile_of(run.configuration).objective != "mse"
        return pool.run(_drawn_from_population, RunData.of(session, run), checkpoint, kept[0], scaled)

    return _drawn.get((identity(run), run.generation), draw)


def _drawn_from_population(data: RunData, checkpoint: bytes, best: Model, scaled: bool) -> list[Model]:
    problem, _ = data.open()
    population = Population.from_checkpoint(checkpoint, Problem.from_bytes(data.problem))
    quality = population.quality()
    order = np.lexsort((-quality, population.lengths()))
    records = np.maximum.accumulate(np.append(-np.inf, quality[order]))
    leaders = order[quality[order] > records[:-1]]
    trees = population.take(leaders[:: -(-len(leaders) // MAX_DRAWN) or 1]).to_json()
    if scaled:
        trees = [_scaled(tree, problem) for tree in trees]
    smaller = [Model.scored(tree, problem) for tree in trees if tree_size(tree) < best.size]
    return undominated([*(model for model in smaller if model.train_r2 is not None), best], best)


@np.errstate(all="ignore")
def _scaled(tree: Tree, problem: Problem) -> Tree:
    """Add the scale and offset that a search on correlation takes for granted."""
    rows = problem.train_rows
    outputs, y = evaluate_tree(tree, problem.coded_columns())[:rows], problem.y[:rows]
    centred = outputs - outputs.mean()
    scale = float(centred @ (y - y.mean()) / (centred @ centred))
    offset = float(y.mean() - scale * outputs.mean())
    usable = np.isfinite([scale, offset]).all() and np.ptp(outputs) > 0
    return ["add", ["mul", scale, tree], offset] if usable else float(y.mean())
