"""Finding the columns that hold the uncertainty of another, such as y_err beside y."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from evoscope.tables.table import Column, Kind
from evoscope.tables.vocabulary import without_unit

_CERTAIN = (
    r"±|\+/?-|(?:(?:std|standard|abs|rel|stat|sys)\.?[ _]?)?err(?:or)?s?(?:[ _]?bars?)?|unc(?:ert(?:ainty)?)?"
    r"|(?:mess)?(?:fehler|unsicherheit)|erreur|incertitude|incertidumbre|incertezza|errore|erro"
)
# The scatter of an input can be an input itself, as that of the wind is.
_SCATTER = r"sd|std|st(?:d|andard)?\.?[ _]?dev(?:iation)?|sem?|ci(?:95)?|sigma|sig|σ|stabw"
# These may as well mean a change, as dL does, or another quantity.
_DOUBTFUL = r"d|delta|δ|∆|u|e|s"
_JOINT = r"(?:[ _.-]*|[ _](?:of|in|on|de|von)[ _])"
_AFFIXES = {
    affix: (
        re.compile(rf"(?:{affix}){_JOINT}\(?(.+?)\)?"),
        re.compile(rf"(.+?)[ _.,-]*\(?(?:{affix})\)?(?:[ _]?(?:lo|hi|low|high|plus|minus))?"),
    )
    for affix in (_CERTAIN, _SCATTER, _DOUBTFUL)
}
_MEAN = re.compile(r"^(?:mean|avg|average)[ _.]+|[ _.]+(?:mean|avg|average|value)$")
_FEWEST_ROWS = 3


def with_uncertainties(columns: Sequence[Column]) -> list[Column]:
    """Give each such column its `uncertainty_of`, and the kind `uncertainty` if its name leaves no doubt."""
    numbers = [column for column in columns if column.kind == "number"]
    # Where T and t both occur, T_err belongs to the one before it.
    known = {key: column for column in numbers for key in _keys(column.name)}
    changed: dict[Column, Column] = {}
    previous = None
    for column in numbers:
        for affix, subject, named in _claims(column.name, known, previous):
            if subject is not column and _could_be(column, subject, affix, named):
                certain = affix == _CERTAIN and (named or not column.name.lower().startswith("err"))
                kind: Kind = "uncertainty" if certain else "number"
                changed[column] = replace(column, kind=kind, uncertainty_of=subject.name)
                break
        else:
            previous = column
            known |= dict.fromkeys(_keys(column.name), column)
    return [changed.get(column, column) for column in columns]


def _keys(name: str) -> list[str]:
    bare = without_unit(name).casefold()
    return [_MEAN.sub("", bare), bare, name.casefold()]


def _claims(
    name: str, known: dict[str, Column], previous: Column | None
) -> Iterator[tuple[str, Column, bool]]:
    """Yield each reading of a name as an affix and the column that it is about, and whether it names that."""
    # A heading that repeats, as "±" may, was numbered to keep it distinct.
    for text in dict.fromkeys([name.casefold(), without_unit(re.sub(r"_\d+$", "", name)).casefold()]):
        for affix, (before, after) in _AFFIXES.items():
            for match in (before.fullmatch(text), None if affix == _DOUBTFUL else after.fullmatch(text)):
                if match and match[1] in known:
                    yield affix, known[match[1]], True
            if previous and affix != _DOUBTFUL and re.fullmatch(affix, text):
                yield affix, previous, False


@np.errstate(all="ignore")
def _could_be(column: Column, subject: Column, affix: str, named: bool) -> bool:
    """An uncertainty is never negative. The less its name says, the more its values must."""
    both = ~np.isnan(column.values) & ~np.isnan(subject.values)
    errors, sizes = column.values[both], np.abs(subject.values[both])
    if not both.any() or errors.min() < 0:
        return False
    if named and affix != _DOUBTFUL:
        return True
    if np.median(errors) > 0.3 * np.median(sizes):
        return False
    if affix != _DOUBTFUL or errors.min() == errors.max():
        return True
    ranks = np.argsort(np.argsort([errors, sizes]))
    return len(errors) >= _FEWEST_ROWS and bool(np.corrcoef(ranks).min() > 0.9)
