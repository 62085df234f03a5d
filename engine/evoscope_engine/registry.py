"""Named things that can be added to: functions, selectors, mutations, measures, problems and algorithms."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from evoscope_engine.errors import InputError

Entry = TypeVar("Entry")

# Names travel in URLs, column headers and exported code.
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,49}")


@dataclass(frozen=True)
class Plugin:
    """The module that an entry came from."""

    name: str
    source: str = field(repr=False)

    @property
    def hash(self) -> str:
        return hashlib.sha256(self.source.encode()).hexdigest()


class Registry(Mapping[str, Entry], Generic[Entry]):
    """Entries by name, in order of arrival. Read it when it is needed: plug-ins arrive after import."""

    def __init__(self, noun: str, built_in: Mapping[str, Entry] | None = None) -> None:
        self.noun = noun
        self._entries: dict[str, Entry] = {}
        self._origins: dict[str, Plugin] = {}
        for name, entry in (built_in or {}).items():
            self.add(name, entry)

    def __getitem__(self, name: str) -> Entry:
        return self._entries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, name: str, entry: Entry, origin: Plugin | None = None) -> Entry:
        """A plug-in may replace its own entries, as when a notebook's cell runs again, but no others."""
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise InputError(
                f"Bad {self.noun} name {name!r}: use a letter, then up to 49 letters, digits, _ or -."
            )
        holder = self.origin(name)
        if name in self and (holder is None or origin is None or holder.name != origin.name):
            whose = f"in the plug-in {holder.name}" if holder else "built in"
            raise InputError(f"The {self.noun} {name} is already {whose}.")
        self._entries[name] = entry
        if origin is not None:
            self._origins[name] = origin
        return entry

    def require(self, name: str, field: str | None = None) -> Entry:
        """Return an entry, or refuse its name with the ones that there are."""
        if name not in self:
            raise InputError(f"There is no {self.noun} {name[:50]!r}. Choose from {', '.join(self)}.", field)
        return self[name]

    def origin(self, name: str) -> Plugin | None:
        """Return the plug-in that added an entry; None for a built-in one."""
        return self._origins.get(name)

    def added_by(self, plugin: str) -> list[str]:
        return [name for name, origin in self._origins.items() if origin.name == plugin]

    def forget(self, plugin: str) -> None:
        """Remove all that a plug-in added."""
        for name in self.added_by(plugin):
            del self._entries[name], self._origins[name]
