"""The Tower data of Vladislavleva, Smits and den Hertog. It has no published licence, so it is fetched."""

import hashlib
import os
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import platformdirs

from evoscope_engine.errors import InputError
from evoscope_engine.problems.problem import Problem

URL = (
    "https://raw.githubusercontent.com/heal-research/operon/"
    "2ef6ee87a2d9870a8d8456f017d50b5f8bd1606a/data/Chemical-I.csv"
)
SHA256 = "182bf821576eac5e4367c78ecb4d68fc80c26366d15272962195ac33ee54533a"
TRAIN_ROWS = 3136
TIMEOUT_SECONDS = 15


def tower() -> Problem:
    source = os.environ.get("EVOSCOPE_TOWER_SOURCE") or URL
    remote = source.lower().startswith(("http://", "https://"))
    # A mirror's full address may hold a password, and any user can see these messages.
    place = urlsplit(source).hostname if remote else source
    try:
        path = _download(source) if remote else _local(source)
    except OSError as error:
        raise _refusal(f"The Tower data could not be read from {place} ({type(error).__name__}).") from error
    except ValueError as error:
        raise _refusal(
            f"The file from {place} is not the Tower data: its SHA-256 checksum differs."
        ) from error
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    return Problem.from_arrays(
        table[:, :-1], table[:, -1], target="target", train_rows=TRAIN_ROWS, name="Tower"
    )


def _download(url: str) -> Path:
    import pooch  # It loads an HTTP stack, which no other problem needs.

    home = os.environ.get("EVOSCOPE_HOME")
    folder = Path(home).expanduser() / "downloads" if home else platformdirs.user_cache_path("evoscope")
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
    return Path(pooch.retrieve(url, f"sha256:{SHA256}", "tower.csv", folder, downloader=downloader))


def _local(source: str) -> Path:
    path = Path(source).expanduser()
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != SHA256:
            raise ValueError("checksum mismatch")
    return path


def _refusal(cause: str) -> InputError:
    return InputError(
        f"{cause} Save {URL} on a machine that is online, copy it here, "
        "and set EVOSCOPE_TOWER_SOURCE to its path.",
        "builtin",
    )
