from pathlib import PurePath

from fastapi import APIRouter, Response

from evoscope.base import pool
from evoscope.publishing.bundle import FileName, publish
from evoscope.publishing.rerun import experiment_toml
from evoscope.web.dependencies import AppSettings, VisibleExperiment
from evoscope.web.responses import FILE_RESPONSES, download
from evoscope.web.selection import ChosenOrder

router = APIRouter(prefix="/experiments/{experiment_id}", tags=["publishing"])
_MEDIA_TYPES = {".html": "text/html", ".csv": "text/csv", ".toml": "application/toml"}


@router.get("/toml", responses=FILE_RESPONSES)
def download_experiment_file(experiment: VisibleExperiment) -> Response:
    """The file that `evoscope run` and the launch form take, with the current name, notes and seeds."""
    return download(experiment_toml(experiment).encode(), "experiment.toml", "application/toml")


@router.get("/bundle", responses=FILE_RESPONSES)
def download_bundle(order: ChosenOrder, settings: AppSettings) -> Response:
    """A zip archive: HTML report, tidy CSV, LaTeX table, methods, and what reruns the experiment."""
    return download(
        pool.run(publish, settings, order), f"experiment-{order.experiment_id}.zip", "application/zip"
    )


@router.get("/bundle/{name}", responses=FILE_RESPONSES)
def download_bundle_file(name: FileName, order: ChosenOrder, settings: AppSettings) -> Response:
    """One file of the bundle."""
    media_type = _MEDIA_TYPES.get(PurePath(name).suffix, "text/plain")
    return download(pool.run(publish, settings, order, name), name, media_type)
