from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from evoscope.experiments.presets import PRESETS, Preset
from evoscope.queue import presence
from evoscope.web.dependencies import DbSession, Visitor
from evoscope_engine.algorithms import ALGORITHMS
from evoscope_engine.measures import MEASURES
from evoscope_engine.problems.catalogue import CATALOGUE, SUITES

router = APIRouter(tags=["catalogue"])


class Described(BaseModel):
    name: str
    title: str
    description: str


class ProblemEntry(Described):
    family: str


class AlgorithmEntry(Described):
    settings: dict[str, Any] = Field(description="The JSON Schema of each setting.")
    plugin: str | None = Field(description="The plug-in that provides it.")


class Catalogue(BaseModel):
    problems: list[ProblemEntry]
    suites: list[Described]
    algorithms: list[AlgorithmEntry]
    measures: list[Described]
    presets: list[Preset]


class Status(BaseModel):
    workers: presence.Availability


def _catalogue() -> Catalogue:
    return Catalogue(
        problems=[
            ProblemEntry(name=name, title=entry.title, description=entry.description, family=entry.family)
            for name, entry in CATALOGUE.items()
        ],
        suites=[Described(name=name, **suite._asdict()) for name, suite in SUITES.items()],
        algorithms=[
            AlgorithmEntry(
                name=kind,
                title=algorithm.title,
                description=algorithm.summary,
                settings=algorithm.model_json_schema()["properties"],
                plugin=origin.name if (origin := ALGORITHMS.origin(kind)) else None,
            )
            for kind, algorithm in ALGORITHMS.items()
        ],
        measures=[
            Described(name=name, title=m.title, description=m.description) for name, m in MEASURES.items()
        ],
        presets=PRESETS,
    )


@router.get("/catalogue")
def read_catalogue(_visitor: Visitor) -> Catalogue:
    """The problems and suites, the algorithms with their settings, the series' names, and the presets."""
    return _catalogue()


@router.get("/status")
def read_status(_visitor: Visitor, session: DbSession) -> Status:
    """Whether a worker is `ready`, all are still `compiling`, or there is `none`."""
    return Status(workers=presence.availability(session))
