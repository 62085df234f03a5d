"""What is stored of a run's ancestry.

A run of ours stores its finished story, if one worker saw it all; otherwise it is replayed when someone asks.
A tracked run cannot be replayed, so it stores the parents of every generation.
"""

import json
import zlib
from contextlib import suppress

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from evoscope.storage import models
from evoscope_engine.ancestry.reported import Descent
from evoscope_engine.ancestry.story import Ancestry
from evoscope_engine.errors import InputError
from evoscope_engine.search.search import Search

# In place of a generation: the row that a tracked run's next report goes on from.
STATE = -1


def packed(story: Ancestry) -> bytes:
    return zlib.compress(json.dumps(story, separators=(",", ":")).encode())


def unpacked(content: bytes) -> Ancestry:
    story: Ancestry = json.loads(zlib.decompress(content))
    return story


def story_of(search: Search) -> bytes | None:
    """The story of a search that has traced itself, ready to store."""
    with suppress(InputError):
        return packed(search.ancestry()) if search.traced else None
    return None


def keep_story(session: Session, run_id: int, generation: int, story: bytes | None) -> int:
    """Return the bytes used."""
    if story is not None:
        session.merge(models.Ancestry(run_id=run_id, generation=generation, content=story))
    return len(story or b"")


def stored(session: Session, run_id: int, generation: int) -> bytes | None:
    row = session.get(models.Ancestry, (run_id, generation))
    return None if row is None else row.content


def keep_descent(session: Session, run_id: int, generation: int, descent: Descent) -> int:
    """Store a tracked run's generation. Return the change in bytes used."""
    of_run = models.Ancestry.run_id == run_id
    # Without parents a generation has no series, and nothing before it is of use.
    dropped = [of_run, models.Ancestry.generation == STATE] if descent.series else [of_run]
    freed = session.scalar(select(func.sum(func.length(models.Ancestry.content))).where(*dropped)) or 0
    session.execute(delete(models.Ancestry).where(*dropped))
    for key, content in ((STATE, descent.state), (generation, descent.births)):
        session.add(models.Ancestry(run_id=run_id, generation=key, content=content))
    return len(descent.state) + len(descent.births) - int(freed)


def reported_births(session: Session, run_id: int) -> list[tuple[int, bytes]]:
    rows = select(models.Ancestry.generation, models.Ancestry.content).order_by(models.Ancestry.generation)
    own = rows.where(models.Ancestry.run_id == run_id, models.Ancestry.generation > STATE)
    return [(generation, content) for generation, content in session.execute(own)]
