"""A tracked run's reports, waiting on disk until a courier has delivered them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from evoscope.base.settings import load_settings


def outboxes_folder() -> Path:
    return load_settings().home.expanduser().resolve() / "outbox"


@dataclass(frozen=True)
class Outbox:
    """A folder of request bodies: the opening, each generation and the ending.

    A generation's outputs lie beside it until they are measured, which makes them far smaller.
    """

    folder: Path

    @classmethod
    def create(cls, url: str | None, opening: dict[str, Any]) -> "Outbox":
        """`url` is the server's, or None for the local store."""
        outbox = cls(outboxes_folder() / uuid4().hex)
        outbox.folder.mkdir(mode=0o700, parents=True)
        write(outbox.folder / "url", (url or "").encode())
        write(outbox.opening, encode(opening | {"key": outbox.folder.name}))
        return outbox

    @property
    def url(self) -> str | None:
        return (self.folder / "url").read_text("utf-8") or None

    @property
    def opening(self) -> Path:
        return self.folder / "opening.json"

    @property
    def ending(self) -> Path:
        return self.folder / "ending.json"

    def reports(self) -> list[Path]:
        return sorted(self.folder.glob("*.report"))

    def add(self, report: dict[str, Any], outputs: NDArray[Any] | None) -> None:
        path, body = self.folder / f"{report['generation']:010}.report", encode(report)
        if outputs is not None:
            np.save(path.with_suffix(".npy"), outputs)
        write(path, body)


def encode(body: object) -> bytes:
    return json.dumps(body, separators=(",", ":"), check_circular=False, default=_plain).encode()


def write(path: Path, content: bytes) -> None:
    """A reader sees the whole file or none."""
    partial = path.with_name(uuid4().hex)
    partial.write_bytes(content)
    partial.replace(path)


def _plain(value: object) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"{type(value).__name__} is not a part of JSON")
    return value.tolist()
