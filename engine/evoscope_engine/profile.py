"""What a run is, as plain data. It is stored at launch, so that pages need no algorithm's class."""

from typing import Any, Literal

from pydantic import BaseModel, Field


class Limits(BaseModel):
    generations: int | None = None
    max_evaluations: int | None = None
    max_seconds: float | None = None
    target_quality: float | None = None
    max_length: int | None = Field(None, description="The most nodes that all limits allow.")
    max_depth: int | None = None


class Axis(BaseModel):
    name: str
    title: str
    edges: list[float] = []


class SeriesTitle(BaseModel):
    title: str
    description: str = ""


class SettingInEffect(BaseModel):
    name: str = Field(description="A component's own has a dotted name, such as `selector.size`.")
    title: str
    group: str
    value: Any
    default: Any
    own: bool = Field(description="It belongs to this algorithm or to a component, and is not shared.")


class ComponentUsed(BaseModel):
    role: str = Field(description="Such as selector, survival, mutation, measure or function.")
    name: str
    description: str
    settings: dict[str, Any] = {}
    plugin: str | None = None


class PluginUsed(BaseModel):
    name: str
    hash: str = Field(description="SHA-256 of its source.")


class Profile(BaseModel):
    kind: str
    title: str
    summary: str = ""
    method: str = Field("", description="A sentence on the algorithm for a methods section.")
    label: str | None = None
    objective: str = "r2"
    limits: Limits = Limits()
    resumable: bool = Field(True, description="It can be paused and forked.")
    group: Literal["layer", "island"] | None = Field(None, description="What the population is divided into.")
    cycle: int | None = Field(None, description="Generations between regular events, such as reseedings.")
    event: str | None = Field(None, description="The series that is 1 at those events.")
    archive: bool = Field(False, description="The population keeps the best of each niche.")
    front: Axis | None = Field(None, description="What is minimised beside the error.")
    grid: list[Axis] = Field([], description="The axes of an archive's cells.")
    evaluations_comparable: bool = Field(True, description="An evaluation is one tree scored on all rows.")
    fits_constants: bool = False
    similarity_every: int = 1
    snapshot_every: int = 0
    operators: list[str] = Field([], description="Those whose success is recorded.")
    measures: dict[str, SeriesTitle] = Field({}, description="Its series that are not built in.")
    settings: list[SettingInEffect] = []
    components: list[ComponentUsed] = []
    plugins: list[PluginUsed] = []
