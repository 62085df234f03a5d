"""Answers that are not plain models: strict JSON of arrays, downloads and figures."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import Depends, Query, Response
from fastapi.responses import JSONResponse

from evoscope.charts.export import figure_csv, strict_json
from evoscope.charts.plots import Figure
from evoscope.charts.thinning import thinned

FIGURE_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"description": "Plotly's figure JSON, or its numbers as CSV.", "content": {"text/csv": {}}}
}
FILE_RESPONSES: dict[int | str, dict[str, Any]] = {200: {"description": "A file.", "content": {"*/*": {}}}}


class StrictJSON(JSONResponse):
    def render(self, content: Any) -> bytes:
        return strict_json(content)


def download(content: bytes, filename: str, media_type: str) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(filename, safe='')}"
    return Response(content, media_type=media_type, headers={"Content-Disposition": disposition})


@dataclass
class _FigureRequest:
    format: Annotated[Literal["json", "csv"], Query(description="CSV is never thinned.")] = "json"
    points: Annotated[
        int | None, Query(ge=10, le=100_000, description="Thin each line to about this many.")
    ] = None
    x_min: Annotated[float | None, Query(allow_inf_nan=False, description="With `x_max`: finer here.")] = None
    x_max: Annotated[float | None, Query(allow_inf_nan=False)] = None

    def answer(self, figure: Figure, name: str) -> Response:
        if self.format == "csv":
            return download(figure_csv(figure), f"{name}.csv", "text/csv")
        return StrictJSON(thinned(figure, self.points, self.x_min, self.x_max) if self.points else figure)


FigureRequest = Annotated[_FigureRequest, Depends()]
