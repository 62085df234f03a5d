"""A model as a file for another tool, in full precision. A format is one function and one entry here."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from evoscope_engine.errors import InputError
from evoscope_engine.exports.c import c_source
from evoscope_engine.exports.latex import latex_source
from evoscope_engine.exports.python import numpy_source, sympy_source
from evoscope_engine.exports.spreadsheet import workbook
from evoscope_engine.model import Model


@dataclass(frozen=True)
class Export:
    filename: str
    media_type: str
    content: bytes


@dataclass(frozen=True)
class ExportFormat:
    title: str
    filename: str
    media_type: str
    write: Callable[[Model], str | bytes]


def _model_file(model: Model) -> str:
    return json.dumps(model.to_json(), allow_nan=False) + "\n"


EXPORTS: dict[str, ExportFormat] = {
    "python": ExportFormat("Python", "model.py", "text/x-python", numpy_source),
    "c": ExportFormat("C", "model.c", "text/x-c", c_source),
    "excel": ExportFormat(
        "Excel", "model.xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", workbook
    ),
    "latex": ExportFormat("LaTeX", "model.tex", "text/x-tex", latex_source),
    "sympy": ExportFormat("SymPy", "model_sympy.py", "text/x-python", sympy_source),
    "json": ExportFormat("JSON", "model.json", "application/json", _model_file),
}


def export_model(model: Model, format: str) -> Export:
    if format not in EXPORTS:
        raise InputError(f"Unknown format {format[:40]!r}. Choose from {', '.join(EXPORTS)}.", "format")
    chosen = EXPORTS[format]
    content = chosen.write(model)
    return Export(
        chosen.filename, chosen.media_type, content.encode() if isinstance(content, str) else content
    )
