"""Where the folders that are not Python packages live."""

import importlib.util
from pathlib import Path
from typing import Literal


def resource_folder(name: Literal["frontend", "migrations"]) -> Path:
    """A wheel carries the folder inside the package; a checkout has it at the top."""
    package = Path(__file__).resolve().parents[1]
    return package / name if (package / name).is_dir() else package.parents[1] / name


def plotly_folder() -> Path:
    """Where plotly.js lies, found without the cost of importing Plotly."""
    plotly = importlib.util.find_spec("plotly")
    assert plotly is not None and plotly.origin is not None
    return Path(plotly.origin).parent / "package_data"
