"""Assembling the web application."""

import importlib
import pkgutil
from collections.abc import Iterator
from functools import cache
from types import ModuleType
from typing import Any

import anyio
from fastapi import APIRouter, FastAPI
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from evoscope import __version__
from evoscope.base.resources import plotly_folder, resource_folder
from evoscope.base.settings import Settings
from evoscope.storage.database import MAX_CONNECTIONS, Database
from evoscope.web import api, pages
from evoscope.web.audience import Audience
from evoscope.web.failures import Failure, handle_failures
from evoscope.web.metrics import RequestMetrics
from evoscope.web.middleware import Gate
from evoscope.web.urls import API, named_paths

MAX_BODY_BYTES = 2 * 10**6


def routers(package: ModuleType) -> Iterator[APIRouter]:
    for module in pkgutil.iter_modules(package.__path__):
        yield importlib.import_module(f"{package.__name__}.{module.name}").router


@cache
def _site() -> APIRouter:
    """Routes hold no state and are slow to prepare, so a process's applications share them."""
    site = APIRouter(generate_unique_id_function=lambda route: route.name)
    # The body limit is set on routers: the application's own would answer outside the gate, in plain text.
    failures: dict[int | str, dict[str, Any]] = {"4XX": {"model": Failure}, 503: {"model": Failure}}
    for router in routers(api):
        site.include_router(router, prefix=API, responses=failures, max_body_size=MAX_BODY_BYTES)
    for router in routers(pages):
        site.include_router(
            router, include_in_schema=False, default_response_class=HTMLResponse, max_body_size=MAX_BODY_BYTES
        )
    return site


def create_app(settings: Settings, database: Database, root_path: str = "") -> FastAPI:
    # The documentation page is ours, as the stock one needs an inline script; the package brings its assets.
    app: FastAPI = FastAPIOffline(
        docs_url=None,
        redoc_url=None,
        title="Evoscope",
        summary="Genetic programming for symbolic regression, with a live view inside the population.",
        version=__version__,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    # As an argument it is deprecated in favour of uvicorn's, which suits only proxies that strip the path.
    app.root_path = root_path
    app.state.settings = settings
    app.state.database = database
    app.state.connections = anyio.Semaphore(MAX_CONNECTIONS)
    app.state.metrics = RequestMetrics()
    app.state.audience = Audience()
    app.state.stopping = lambda: False
    app.add_middleware(Gate, root_path=root_path)
    handle_failures(app)

    app.routes.extend(_site().routes)
    app.mount("/static", StaticFiles(directory=resource_folder("frontend") / "static"), "static")
    app.mount("/plotly", StaticFiles(directory=plotly_folder()), "plotly")
    app.state.paths = named_paths(app)
    return app
