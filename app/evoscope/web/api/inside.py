"""A run's snapshots from within: similarity space, heatmap, map, individuals, subtrees and symbols."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Response

from evoscope.analysis.models.names import short_names
from evoscope.analysis.population import figures, individuals, snapshots, symbols
from evoscope.analysis.population.space_figures import space_figure, space_multiples
from evoscope.analysis.population.views import ClusteringView, HistogramView, MapView
from evoscope.base.schema import MAX_ID, Page
from evoscope.charts.tree import tree_figure
from evoscope.runs.profile import profile_of
from evoscope.web.dependencies import DbSession, VisibleRun
from evoscope.web.responses import FIGURE_RESPONSES, FigureRequest, StrictJSON
from evoscope_engine.insight.arrangement import Measure
from evoscope_engine.insight.subtrees import SubtreeHistory

router = APIRouter(prefix="/runs/{run_id}", tags=["inside"])

Generation = Annotated[int | None, Query(ge=0, le=MAX_ID, description="A snapshot's; default: the last.")]
Index = Annotated[int | None, Query(ge=0, le=MAX_ID, description="An individual's place in the snapshot.")]
Columns = Annotated[int, Query(ge=1, le=8, description="Panels in a row.")]
Numbers = Annotated[bool, Query(description="Whether constants and weights tell subtrees apart.")]


@dataclass
class _Listing:
    sort: individuals.SortKey = "quality"
    descending: bool = True
    offset: Annotated[int, Query(ge=0, le=MAX_ID)] = 0
    limit: Annotated[int, Query(ge=1, le=200)] = 15


Listing = Annotated[_Listing, Depends()]


@router.get("/similarity-space", response_model=HistogramView)
def read_similarity_space(run: VisibleRun, session: DbSession, generation: Generation = None) -> Response:
    """The 2-D histogram of all pairs of a snapshot."""
    return StrictJSON(snapshots.histogram(session, run, generation))


@router.get("/similarity-space/figures/snapshot", responses=FIGURE_RESPONSES)
def draw_similarity_space(
    run: VisibleRun, session: DbSession, wanted: FigureRequest, generation: Generation = None
) -> Response:
    histogram = snapshots.histogram(session, run, generation)
    return wanted.answer(space_figure(histogram), f"run-{run.id}-space-{histogram.generation}")


@router.get("/similarity-space/figures/multiples", responses=FIGURE_RESPONSES)
def draw_similarity_spaces(
    run: VisibleRun,
    session: DbSession,
    wanted: FigureRequest,
    panels: Annotated[int, Query(ge=2, le=24)] = 12,
    columns: Columns = 4,
) -> Response:
    """Small multiples of snapshots that span the run."""
    shown = [
        snapshots.histogram(session, run, each) for each in snapshots.representative(session, run, panels)
    ]
    return wanted.answer(space_multiples(shown, columns=columns), f"run-{run.id}-spaces")


@router.get("/population/matrix", response_model=ClusteringView)
def read_matrix(
    run: VisibleRun,
    session: DbSession,
    generation: Generation = None,
    measure: Measure = "genotypic",
    numbers: Numbers = True,
) -> Response:
    """The similarity of every pair, in the order of a clustering."""
    return StrictJSON(snapshots.clustering(session, run, generation, measure, numbers))


@router.get("/population/figures/heatmap", responses=FIGURE_RESPONSES)
def draw_heatmap(
    run: VisibleRun,
    session: DbSession,
    wanted: FigureRequest,
    generation: Generation = None,
    measure: Measure = "genotypic",
    numbers: Numbers = True,
) -> Response:
    clustering = snapshots.clustering(session, run, generation, measure, numbers)
    return wanted.answer(
        figures.heatmap_figure(clustering, measure), f"run-{run.id}-{measure}-{clustering.generation}"
    )


@router.get("/population/map", response_model=MapView)
def read_map(
    run: VisibleRun,
    session: DbSession,
    generation: Generation = None,
    measure: Measure = "genotypic",
    numbers: Numbers = True,
) -> Response:
    """The individuals on a plane, alike ones close together."""
    return StrictJSON(snapshots.population_map(session, run, generation, measure, numbers))


@router.get("/population/figures/map", responses=FIGURE_RESPONSES)
def draw_map(
    run: VisibleRun,
    session: DbSession,
    wanted: FigureRequest,
    generation: Generation = None,
    measure: Measure = "genotypic",
    numbers: Numbers = True,
    colour: figures.Colouring = "quality",
    first: Index = None,
    second: Index = None,
) -> Response:
    places = snapshots.population_map(session, run, generation, measure, numbers)
    drawn = figures.map_figure(
        places, colour, profile_of(run.configuration).group or "layer", {"A": first, "B": second}
    )
    return wanted.answer(drawn, f"run-{run.id}-map-{places.generation}")


@router.get("/population/individuals")
def list_individuals(
    run: VisibleRun, session: DbSession, listing: Listing, generation: Generation = None
) -> Page[individuals.Individual]:
    order = listing.sort, listing.descending, listing.offset, listing.limit
    return snapshots.analyse(
        session, snapshots.snapshot(session, run, generation), individuals.list_individuals, *order
    )


@router.get("/population/pair")
def read_pair(
    run: VisibleRun,
    session: DbSession,
    generation: Generation = None,
    first: Index = None,
    second: Index = None,
    numbers: Numbers = True,
) -> individuals.Pair:
    """Two individuals and their largest common forest; by default the best and a good one."""
    choice = first, second, numbers, snapshots.training_rows(run)
    return snapshots.analyse(
        session, snapshots.snapshot(session, run, generation), individuals.compare, *choice
    )


Pair = Annotated[individuals.Pair, Depends(read_pair)]


@router.get("/population/pair/figures/{side}", responses=FIGURE_RESPONSES)
def draw_pair(
    side: Literal["first", "second"], run: VisibleRun, pair: Pair, wanted: FigureRequest
) -> Response:
    """One tree of the pair, with the common forest picked out."""
    shown = pair.first if side == "first" else pair.second
    drawn = tree_figure(shown.tree, short_names(run), set(shown.common))
    return wanted.answer(drawn, f"run-{run.id}-tree-{shown.index}")


@router.get("/subtrees")
def read_subtrees(run: VisibleRun, session: DbSession, numbers: Numbers = False) -> SubtreeHistory:
    """The most widespread subtrees and those that took over, with their share of trees in each snapshot."""
    return snapshots.subtree_history(session, run, numbers)


@router.get("/subtrees/figure", responses=FIGURE_RESPONSES)
def draw_subtrees(
    run: VisibleRun, session: DbSession, wanted: FigureRequest, numbers: Numbers = False
) -> Response:
    history = snapshots.subtree_history(session, run, numbers)
    drawn = figures.subtrees_figure(history, history.widespread, short_names(run))
    return wanted.answer(drawn, f"run-{run.id}-subtrees")


@router.get("/symbols")
def list_symbols(run: VisibleRun, session: DbSession) -> Page[symbols.Fate]:
    """Each input's and function's first and last share of all nodes, and when it died out."""
    fates = symbols.fates(session, run)
    return Page(items=fates, total=len(fates))


@router.get("/symbols/figures/{kind}", responses=FIGURE_RESPONSES)
def draw_symbols(
    kind: symbols.SymbolKind, run: VisibleRun, session: DbSession, wanted: FigureRequest
) -> Response:
    complete = wanted.format == "csv" and kind == "input"
    generations, shares = symbols.usage(session, run, None if complete else figures.MAX_INPUTS)
    if kind == "function":
        drawn = figures.functions_figure(generations, shares[kind])
    else:
        inputs = sum(fate.kind == "input" for fate in symbols.recent_fates(session, run))
        names = {} if complete else short_names(run)
        named = {names.get(name, name): own for name, own in shares[kind].items()}
        drawn = figures.inputs_figure(generations, named, inputs, complete)
    return wanted.answer(drawn, f"run-{run.id}-{kind}s")
