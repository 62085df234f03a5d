"""Where the folders that are not Python packages live."""

from pathlib import Path
from typing import Literal


def resource_folder(name: Literal["frontend", "migrations"]) -> Path:
    """A wheel carries the folder inside the package; a checkout has it at the top."""
    package = Path(__file__).resolve().parent
    return package / name if (package / name).is_dir() else package.parents[1] / name
