"""A run's tabs Population, Similarity space and Explain."""

from typing import Any, get_args

from fastapi import APIRouter, Request, Response
from sqlalchemy.orm import Session

from evoscope.analysis.population import findings, symbols
from evoscope.analysis.population.explain_figures import Compared
from evoscope.analysis.population.figures import Colouring
from evoscope.analysis.population.snapshots import spread, subtree_history
from evoscope.experiments import forks
from evoscope.runs.profile import profile_of
from evoscope.storage import snapshots
from evoscope.storage.models import Run
from evoscope.web.api.inside import Columns, Generation, Index, Listing, list_individuals, read_pair
from evoscope.web.dependencies import DbSession, VisibleRun, Visitor
from evoscope.web.tabs import render_run
from evoscope_engine.insight.arrangement import Measure
from evoscope_engine.insight.period import Circumstances
from evoscope_engine.measures import MEASURES

router = APIRouter(prefix="/runs/{run_id}")

MAX_CHOICES = 1001


def snapshot_choice(session: Session, run: Run, generation: int | None) -> dict[str, Any]:
    """The snapshots to choose from, and the chosen one, which is None before the first."""
    stored = snapshots.generations(session, run.id)
    if not stored:
        return {"generations": [], "generation": None}
    chosen = snapshots.choose(session, run.id, generation)
    return {"generations": sorted({*spread(stored, MAX_CHOICES), chosen}), "generation": chosen}


@router.get("/similarity")
def similarity_page(
    request: Request, run: VisibleRun, session: DbSession, generation: Generation = None, columns: Columns = 4
) -> Response:
    context = snapshot_choice(session, run, generation)
    return render_run(request, "run/similarity.html", run, columns=columns, **context)


@router.get("/population")
def population_page(
    request: Request,
    run: VisibleRun,
    session: DbSession,
    listing: Listing,
    generation: Generation = None,
    measure: Measure = "genotypic",
    colour: Colouring = "quality",
    numbers: bool | None = None,
    exact_subtrees: bool = False,
    first: Index = None,
    second: Index = None,
) -> Response:
    context = snapshot_choice(session, run, generation)
    # Fitted numbers all differ, and would hide whatever the trees have in common.
    numbers = not profile_of(run.configuration).fits_constants if numbers is None else numbers
    if (chosen := context["generation"]) is not None:
        context |= {
            "individuals": list_individuals(run, session, listing, chosen),
            "pair": read_pair(run, session, chosen, first, second, numbers),
            "subtrees": subtree_history(session, run, exact_subtrees),
        }
    view = {"measure": measure, "colour": colour, "numbers": numbers, "exact_subtrees": exact_subtrees}
    fates = symbols.recent_fates(session, run)
    return render_run(request, "run/population.html", run, listing=listing, fates=fates, **view, **context)


@router.get("/explain")
def explain_page(
    request: Request,
    run: VisibleRun,
    session: DbSession,
    visitor: Visitor,
    fork: Generation = None,
    measure: Compared = "genotypic_similarity",
) -> Response:
    circumstances = Circumstances.of(profile_of(run.configuration))
    return render_run(
        request,
        "run/explain.html",
        run,
        explanations=findings.in_full(session, run),
        related=forks.relatives(session, visitor, run),
        circumstances=circumstances,
        measure=measure,
        measures={name: MEASURES[name].title for name in get_args(Compared) if name != "best_quality"},
        **snapshot_choice(session, run, fork),
    )
