"""A run's Ancestry tab."""

from fastapi import APIRouter, Request, Response

from evoscope.analysis.ancestry import telling, tracing
from evoscope.analysis.ancestry.figures import operators_of
from evoscope.web.api.ancestry import Node, Operator
from evoscope.web.dependencies import DbSession, VisibleRun
from evoscope.web.tabs import RUN_TABS, render_run
from evoscope_engine.formulas.text import formula_text

router = APIRouter()
RUN_TABS.add("ancestry_page", "Ancestry", 50)


@router.get("/runs/{run_id}/ancestry")
def ancestry_page(
    request: Request, run: VisibleRun, session: DbSession, node: Node = None, operator: Operator = None
) -> Response:
    lack, operators = tracing.lack(run), operators_of(run)
    story = None if lack else tracing.known_story(session, run)
    return render_run(
        request,
        "run/ancestry.html",
        run,
        lack=lack,
        story=story,
        behind=tracing.is_behind(run, story),
        refusal=tracing.refusal(run),
        makers=telling.makers_of(story) if story else [],
        piece=story and telling.piece_of(story, node),
        node=node,
        operators=operators,
        operator=operator if operator in operators else next(iter(operators), None),
        latest=run.latest,
        words=telling,
        formula=lambda tree: "" if tree is None else formula_text(tree, digits=3),
    )
