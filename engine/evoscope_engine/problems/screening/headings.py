"""What a column's heading says: its words, and whether it names a quantity."""

import re
import unicodedata


def any_of(words: str) -> str:
    return "(?:" + "|".join(words.split()) + ")"


_QUANTITY = any_of("""
    time second minute hour day week month quarter year age period step cycle iteration epoch generation
    length width height depth thickness radius diameter distance position displacement elongation area volume
    size count mass weight density force load stress strain pressure torque moment speed velocity acceleration
    frequency angle temp temperature heat energy work power voltage current resistance charge flow rate dose
    concentration level turn layer atomic carbon harmonic mode quantum
    zeit stunde tag woche monat jahr zyklus länge weg masse kraft druck temperatur leistung spannung strom
    temps heure jour semaine mois année longueur vitesse pression température puissance tension courant
    tiempo tempo hora día dia giorno semana mes año ano anno masa fuerza presión temperatura velocidad
""")
_QUANTITY_WORD = re.compile(rf"(?<![^\W_]){_QUANTITY}s?(?![^\W_])", re.IGNORECASE)
_UNIT_IN_BRACKETS = re.compile(r"\s*(?:\([^()]*\)|\[[^\[\]]*\])\s*$")

# A letter, or the change of one, is the symbol of a quantity as often as it is a unit.
_QUANTITY_SYMBOL = re.compile(r"[^\W\d]\d?|d[A-Zt]")


def words_of(name: str) -> tuple[str, ...]:
    """Split a heading at marks, digits and inner capitals, into words in lower case and without accents."""
    spaced = unicodedata.normalize("NFKD", re.sub("(?<=[a-z])(?=[A-Z][a-z])", " ", name).casefold())
    bare = "".join(letter for letter in spaced if not unicodedata.combining(letter))
    return tuple(re.findall(r"\d+|[^\W\d_]+|[±%∆]", bare))


def without_unit(name: str) -> str:
    return _UNIT_IN_BRACKETS.sub("", name) or name


def mentions_quantity(name: str) -> bool:
    return bool(_QUANTITY_WORD.search(name))


def names_quantity(name: str) -> bool:
    """Is this a measured thing: by its word, by a unit in brackets, or as a symbol such as x or t?"""
    return mentions_quantity(name) or without_unit(name) != name or (is_symbol(name) and name not in "nNi")


def is_symbol(text: str) -> bool:
    return bool(_QUANTITY_SYMBOL.fullmatch(text))
