"""Matching the plug-ins that a job needs with those that workers have."""

from collections.abc import Iterable, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from evoscope.base.wording import in_series
from evoscope.storage.database import DatabaseNow, insert
from evoscope.storage.models import Configuration, PluginSource, Versions, Worker
from evoscope_engine import plugins


def loaded() -> Versions:
    """This process's."""
    return {each.plugin.name: each.plugin.hash for each in plugins.loaded()}


def needed_by(configuration: Configuration) -> Versions:
    return {each["name"]: each["hash"] for each in (configuration.profile or {}).get("plugins", ())}


def store_sources(session: Session, names: Iterable[str]) -> None:
    """Keep this process's version of each, for bundles."""
    wanted = set(names)
    for plugin in (each.plugin for each in plugins.loaded() if each.plugin.name in wanted):
        row = insert(session, PluginSource).values(hash=plugin.hash, source=plugin.source.encode())
        session.execute(row.on_conflict_do_nothing())


def offers(session: Session) -> list[Versions]:
    """What each worker that is ready has."""
    return list(
        session.scalars(select(Worker.plugins).where(Worker.ready, Worker.alive_until > DatabaseNow()))
    )


def differing(needs: Versions, offer: Versions) -> list[str]:
    """The plug-ins that the offer lacks, or has in another version."""
    return [name for name, wanted in needs.items() if name not in offer or wanted not in (None, offer[name])]


def takers(needs: Versions, among: Sequence[Versions]) -> list[Versions]:
    """Those with the very versions. Failing that, those with others, who will pause the job and say why."""
    named = [offer for offer in among if needs.keys() <= offer.keys()]
    return [offer for offer in named if not differing(needs, offer)] or named


def phrase(names: Sequence[str]) -> str:
    return f"the plug-in{'s' if len(names) > 1 else ''} {in_series(names)}"


def awaited(needs: Versions, among: Sequence[Versions]) -> str | None:
    """Why a queued job cannot start, if plug-ins are the reason."""
    if not needs or takers(needs, among):
        return None
    nowhere = [name for name in needs if not any(name in offer for offer in among)]
    return f"Waiting for a worker that has {phrase(nowhere or list(needs))}."
