"""Finding the columns that hold the uncertainty of another, such as y_err beside y."""

import re
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from evoscope_engine.primitives.functions import Values
from evoscope_engine.problems.screening.headings import any_of, without_unit, words_of

_Strength: TypeAlias = Literal["certain", "scatter", "doubtful"]
_Words: TypeAlias = tuple[str, ...]

# Words are compared in lower case and without accents.
_SIGNS: dict[_Strength, str] = {
    "certain": any_of(r"""
        ± (?:std|abs|rel)?err(?:or)?s?(?:bars?)? unc unc(?:er|ert|ertainty|ertainties) moe \w*fehler
        \w*unsicherheit erreur incertitude incertidumbre incertezza incerteza errore erro (?:meet)?fout
        onzekerheid osakerhet usikkerhed usikkerhet epavarmuus virhe niepewnosc bład chyba nejistota hiba
        belirsizlik hata погрешность ошибка неопределенность [误誤]差 不确定度 不確かさ
    """),
    # The scatter of an input can be an input itself, as that of the wind is.
    "scatter": any_of(r"""
        r?sd std stdd?ev sem? ci sigma sig σ stabw standardabweichung streuung ecarttype desviacion desvio
        deviazione standaardafwijking odchylenie ско 标准差 標準偏差
    """),
    # These may as well mean a change, as dL does, or another quantity.
    "doubtful": any_of("""
        d delta δ ∆ u e s tol tolerance toleranz noise var variance dev deviation abweichung precision
        accuracy spread
    """),
}
_FILLER = re.compile(
    any_of(r"""
        of in on de del della di do da du sur von van la the \d+ % pct percent abs absolute rel relative stat
        statistical sys syst systematic standard estandar padrao expanded combined meas measurement measured
        exp experimental est estimated rms total bars? lo hi low high lower upper plus minus mean avg average
        value
    """)
)
_PHRASES = {r"\+/?-": " ± ", r"(?i)\bst(?:d|andard)?\.?[ _]dev(?:iation)?\b": "sd", "(?i)[ée]cart.type": "sd"}
# In a table of x, y and dy, nobody means a change.
_COORDINATES = (("x",), ("y",))
_SHARES = {"%", "pct", "percent", "rel", "relative", "rsd"}
_FEWEST_ROWS = 3


class Uncertainty(NamedTuple):
    """Unless it is `certain`, the column is a measurement for any target but its `subject`."""

    subject: str
    certain: bool


def find_uncertainties(columns: Mapping[str, Values]) -> dict[str, Uncertainty]:
    """Return the columns that are uncertainties. Their order counts: a bare "±" is about the one before."""
    # Where T and t both occur, T_err belongs to the one before it.
    known = {key: name for name in columns for key in _keys(name)}
    found, previous = {}, None
    for name, values in columns.items():
        for strength, subject, named in _claims(name, known, previous):
            plain = _words(without_unit(subject)) in _COORDINATES and name.casefold()[0] in "dδ∆es"
            if subject != name and _could_be(values, columns[subject], strength, named, plain):
                # A bare "error" may be that of a controller, and so an input.
                bare_error = not named and name.casefold().startswith("err")
                found[name] = Uncertainty(subject, strength == "certain" and not bare_error)
                break
        else:
            previous = name
            known |= dict.fromkeys(_keys(name), name)
    return found


def is_relative(name: str, subject: str) -> bool:
    """Is this uncertainty a share of its subject? It is not if the subject is itself in percent."""
    return bool(
        _SHARES.intersection(words_of(re.sub(r"\d ?%", "", name))) and _SHARES.isdisjoint(words_of(subject))
    )


def _keys(name: str) -> list[_Words]:
    words = _words(without_unit(name))
    return [_plain(words), words]


def _words(name: str) -> _Words:
    for phrase, word in _PHRASES.items():
        name = re.sub(phrase, word, name)
    return words_of(name)


def _plain(words: _Words) -> _Words:
    """Drop the words that do not say what was measured, as in "mean rate"."""
    return tuple(word for word in words if not _FILLER.fullmatch(word)) or words


def _claims(
    name: str, known: Mapping[_Words, str], previous: str | None
) -> Iterator[tuple[_Strength, str, bool]]:
    """Yield each reading of a name: how sure its sign is, its subject, and whether it names that."""
    # A heading that repeats, as "±" may, was numbered to keep it distinct.
    for text in dict.fromkeys([name, without_unit(re.sub(r"_\d+$", "", name))]):
        for strength, rest in _without_sign(_words(text)):
            bare = all(map(_FILLER.fullmatch, rest))
            if subject := known.get(rest) or known.get(_plain(rest)):
                yield strength, subject, True
            elif previous and strength != "doubtful" and (bare or _abbreviates(rest, _words(previous))):
                yield strength, previous, False


def _without_sign(words: _Words) -> Iterator[tuple[_Strength, _Words]]:
    """Yield what is left of a name once a sign of uncertainty is taken out."""
    for strength, sign in _SIGNS.items():
        for place, word in enumerate(words):
            if re.fullmatch(sign, word):
                yield strength, words[:place] + words[place + 1 :]
        # Run together, as in yerr and dy. Short signs also end ordinary words, as "se" does "base".
        if len(words) == 1:
            joined = [re.fullmatch(rf"(?:{sign})(.+)", words[0])]
            joined += [re.fullmatch(rf"(.+?)(?:{sign})", words[0])] * (strength != "doubtful")
            if not re.fullmatch("(?:se|ci).+|.+(?:se|ci)", words[0]):
                yield from ((strength, (match[1],)) for match in joined if match)


def _abbreviates(short: _Words, full: _Words) -> bool:
    """As "vel" does "velocity", and "yield" does "yield MPa"."""
    short, full = _plain(short), _plain(full)
    return bool(short and full) and (full[0].startswith(short[0]) or short[0] in full)


@np.errstate(all="ignore")
def _could_be(column: Values, subject: Values, strength: _Strength, named: bool, plain: bool) -> bool:
    """An uncertainty has one sign, but for a few codes. The less its name says, the more its values must."""
    both = ~np.isnan(column) & ~np.isnan(subject)
    errors, sizes = column[both], np.abs(subject[both])
    if not both.any():
        return False
    if named and strength != "doubtful":
        return bool(np.mean(errors < 0) <= 0.1 or errors.max() <= 0)
    if errors.min() < 0 or np.median(errors) > 0.3 * np.median(sizes):
        return False
    if strength != "doubtful":
        return True
    if plain or errors.min() == errors.max():
        return True
    ranks = np.argsort(np.argsort([errors, sizes]))
    return len(errors) >= _FEWEST_ROWS and bool(np.corrcoef(ranks).min() > 0.9)
