from typing import Any

from fastapi import APIRouter, Response, UploadFile

from evoscope.experiments.files import from_toml, to_toml
from evoscope.experiments.spec import ExperimentSpec
from evoscope.web.dependencies import Member
from evoscope.web.responses import FILE_RESPONSES, download

router = APIRouter(prefix="/specs", tags=["experiments"])


@router.post("")
def read_toml(file: UploadFile, _member: Member) -> dict[str, Any]:
    """Check a TOML file, and return it as a body for `POST /experiments`."""
    return from_toml(file.file.read()).as_written()


@router.post("/toml", responses=FILE_RESPONSES)
def write_toml(spec: ExperimentSpec, _member: Member) -> Response:
    return download(to_toml(spec.as_written()).encode(), "experiment.toml", "application/toml")
