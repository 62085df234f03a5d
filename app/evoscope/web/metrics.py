"""Prometheus metrics. No label takes its value from a request or a user, so their number is bounded."""

from collections.abc import Iterator
from dataclasses import dataclass
from http import HTTPMethod
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, InfoMetricFamily, Metric
from starlette.types import Scope

from evoscope import __version__
from evoscope.operations.overview import Activity, Overview

BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.2, 0.5, 1, 2.5, 10, 60)


class RequestMetrics:
    """What this web process has answered since it started."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.requests = Counter(
            "evoscope_http_requests", "Requests.", ["method", "route", "status"], registry=self.registry
        )
        self.seconds = Histogram(
            "evoscope_http_request_seconds",
            "Time until the answer begins.",
            ["route"],
            registry=self.registry,
            buckets=BUCKETS,
        )

    def observe(self, scope: Scope, status: int, seconds: float) -> None:
        route = getattr(scope.get("route"), "name", None) or "other"
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        self.requests.labels(method, route, status).inc()
        self.seconds.labels(route).observe(seconds)

    def exposition(self, server: Overview) -> bytes:
        return generate_latest(self.registry) + generate_latest(_ServerMetrics(server))


@dataclass(frozen=True)
class _ServerMetrics:
    """Read from the database, so every web process reports the same."""

    server: Overview

    def collect(self) -> Iterator[Metric]:
        server = self.server
        versions = {"version": __version__, "engine_version": server.engine_version}
        yield InfoMetricFamily("evoscope", "This web process's release.", versions)
        jobs = GaugeMetricFamily("evoscope_jobs", "Jobs outside the trash.", labels=["state"])
        for state, count in server.jobs.items():
            jobs.add_metric([state], count)
        yield jobs
        workers = GaugeMetricFamily("evoscope_workers", "Workers that are alive.", labels=["activity"])
        activities = [worker.activity for worker in server.workers]
        for activity in get_args(Activity):
            workers.add_metric([activity], activities.count(activity))
        yield workers
        strangers = sum(worker.engine_version != server.engine_version for worker in server.workers)
        yield GaugeMetricFamily(
            "evoscope_mismatched_workers", "Workers of another engine version.", strangers
        )
        yield GaugeMetricFamily("evoscope_stored_bytes", "Stored work, with the trash.", server.stored_bytes)
        trashed = sum(usage.trashed_bytes for usage in server.owners)
        yield GaugeMetricFamily("evoscope_trashed_bytes", "Work in the trash.", trashed)
