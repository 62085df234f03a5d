"""Giving every column a name of its own."""

import re
import unicodedata

from evoscope.tables.cells import shortened

_MAX_LENGTH = 200
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")


def clean_name(text: str) -> str:
    """Remove the differences that nobody can see, so that a typed name matches."""
    if len(text) > 2 and text[0] == text[-1] == "'":
        text = text[1:-1]
    words = unicodedata.normalize("NFC", _COLOUR_CODE.sub("", text)).split()
    return shortened("".join(filter(str.isprintable, " ".join(words))).strip(), _MAX_LENGTH)


def column_names(header: list[str]) -> tuple[list[str], list[str]]:
    """Return distinct names, x1, x2, ... where the header has none, and notes on those that changed."""
    given = [clean_name(cell) for cell in header]
    reserved = set(given)
    names: dict[str, None] = {}
    notes = []
    for position, wanted in enumerate(given, 1):
        name = stem = wanted or f"x{position}"
        copy = 1
        while name in names or (name != wanted and name in reserved):
            copy += 1
            name = f"{stem}_{copy}"
        names[name] = None
        if wanted and name != wanted:
            notes.append(f"Column {position} repeats the name “{wanted}”, so it is called “{name}”.")
        elif not wanted and any(given):
            notes.append(f"Column {position} has no name, so it is called “{name}”.")
    return list(names), notes
