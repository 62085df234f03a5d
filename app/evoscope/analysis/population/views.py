"""The engine's array results as the API documents them."""

from pydantic import BaseModel, Field

from evoscope_engine.insight.sampling import Coverage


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
