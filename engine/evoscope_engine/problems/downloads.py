"""Data that may not be shipped: fetched on first use, or read from where the operator put it."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar
from urllib.parse import urlsplit

import platformdirs

from evoscope_engine.errors import InputError

Content = TypeVar("Content")

TIMEOUT_SECONDS = 15


def is_remote(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def obtain(title: str, source: str, filename: str, read: Callable[[Path], Content], advice: str) -> Content:
    """Return what `read` makes of a file or URL. It raises ValueError if the content is not the right one."""
    # A mirror's full address may hold a password, and any user can see these messages.
    place = urlsplit(source).hostname if is_remote(source) else source
    try:
        return (
            _read_download(source, filename, read) if is_remote(source) else read(Path(source).expanduser())
        )
    except OSError as error:
        cause = f"The {title} data could not be read from {place} ({type(error).__name__})."
    except ValueError as error:
        cause = f"The file from {place} is not the {title} data: {error}."
    raise InputError(f"{cause} {advice}", "builtin")


def _read_download(url: str, filename: str, read: Callable[[Path], Content]) -> Content:
    import pooch  # It loads an HTTP stack, which no other problem needs.

    home = os.environ.get("EVOSCOPE_HOME")
    folder = Path(home).expanduser() / "downloads" if home else platformdirs.user_cache_path("evoscope")
    if (folder / filename).exists():
        with suppress(ValueError):
            return read(folder / filename)
    folder.mkdir(parents=True, exist_ok=True)
    # Only a file that has passed its check gets the name under which it is found again.
    with TemporaryDirectory(dir=folder) as scratch:
        fetched = Path(scratch) / filename
        pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)(url, str(fetched), None)
        content = read(fetched)
        fetched.replace(folder / filename)
    return content
