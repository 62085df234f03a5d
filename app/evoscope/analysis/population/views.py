"""The engine's array results as the API documents them."""

from pydantic import BaseModel, Field

from evoscope_engine.insight.sampling import Coverage
from evoscope_engine.profile import Axis


class _OfSnapshot(BaseModel):
    generation: int
    coverage: Coverage = Field(description="How many of the trees and training rows were used.")


class HistogramView(_OfSnapshot):
    counts: list[list[int]] = Field(
        description="Pairs by genotypic bin, then phenotypic; bins divide [0, 1]."
    )
    genotypic_mean: float | None
    phenotypic_mean: float | None


class ClusteringView(_OfSnapshot):
    members: list[int] = Field(description="The individuals' places in the snapshot, in cluster order.")
    similarity: list[list[float]]


class MapView(_OfSnapshot):
    members: list[int] = Field(description="The individuals' places in the snapshot.")
    x: list[float]
    y: list[float]
    explained: list[float] = Field(description="Each axis's share of the squared distances.")
    quality: list[float | None]
    length: list[int]
    layer: list[int] | None


class TreesView(BaseModel):
    members: list[int] = Field(description="The trees' places in the population.")
    ids: list[int] = Field(description="As in the run's ancestry.")
    quality: list[float]
    length: list[int]
    values: list[list[float]] = Field(description="A row for each axis.")


class FrontView(_OfSnapshot):
    front: TreesView = Field(description="The undominated trees, by rising cost.")
    others: TreesView = Field(description="The other valid trees.")


class GridView(BaseModel):
    generation: int
    axes: list[Axis]
    elites: TreesView
    bins: list[list[int]] = Field(description="Each elite's bin, in a row for each axis.")


class IslandsView(_OfSnapshot):
    similarity: list[list[float | None]] = Field(description="The mean over pairs, by their two islands.")
