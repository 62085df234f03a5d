"""Immutable content, such as data sets, stored once under its hash."""

import hashlib
from typing import Any

from sqlalchemy import CompoundSelect, delete, select, union
from sqlalchemy.orm import Session

from evoscope.base.errors import NotFound
from evoscope.storage.database import insert
from evoscope.storage.models import BlobChunk, Configuration, Dataset, Run

CHUNK_BYTES = 4 * 2**20


def store(session: Session, content: bytes) -> str:
    digest = hashlib.sha256(content).hexdigest()
    for position, start in enumerate(range(0, len(content), CHUNK_BYTES)):
        chunk = {"digest": digest, "position": position, "content": content[start : start + CHUNK_BYTES]}
        # The no-op update locks a chunk that exists, so that a purge cannot take it meanwhile.
        session.execute(
            insert(session, BlobChunk)
            .values(chunk)
            .on_conflict_do_update(index_elements=["digest", "position"], set_={"position": position})
        )
    return digest


def load(session: Session, digest: str) -> bytes:
    chunks = select(BlobChunk.content).where(BlobChunk.digest == digest).order_by(BlobChunk.position)
    content = b"".join(session.scalars(chunks))
    if hashlib.sha256(content).hexdigest() != digest:
        raise NotFound(f"The stored data {digest[:12]} is missing or damaged.")
    return content


def delete_unused(session: Session) -> None:
    used: CompoundSelect[Any] = union(
        select(Dataset.original_digest),
        select(Dataset.table_digest),
        select(Configuration.problem_digest),
        select(Run.own_problem_digest).where(Run.own_problem_digest.is_not(None)),
    )
    unused = BlobChunk.digest.not_in(used)
    # Wait for launches that are storing these chunks; the DELETE then sees their references.
    locked = set(session.scalars(select(BlobChunk.digest).where(unused).with_for_update()))
    session.execute(delete(BlobChunk).where(BlobChunk.digest.in_(locked), unused))
