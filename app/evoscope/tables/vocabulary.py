"""What headings mean: the words for quantities, units, identifiers and uncertainties."""

import re


def _any_of(words: str) -> str:
    return "(?:" + "|".join(words.split()) + ")"


_QUANTITY = _any_of("""
    time second minute hour day week month quarter year age period step cycle iteration epoch generation
    length width height depth thickness radius diameter distance position displacement elongation area volume
    size count mass weight density force load stress strain pressure torque moment speed velocity acceleration
    frequency angle temp temperature heat energy work power voltage current resistance charge flow rate dose
    concentration level turn layer
    zeit stunde tag woche monat jahr zyklus länge weg masse kraft druck temperatur leistung spannung strom
    temps heure jour semaine mois année longueur vitesse pression température puissance tension courant
    tiempo tempo hora día dia giorno semana mes año ano anno masa fuerza presión temperatura velocidad
""")
_QUANTITY_WORD = re.compile(rf"(?<![^\W_]){_QUANTITY}s?(?![^\W_])", re.IGNORECASE)
_UNIT_IN_BRACKETS = re.compile(r"\s*(?:\([^()]*\)|\[[^\[\]]*\])\s*$")

_SYMBOL = r"[pnuµμmcdhkMGT]?" + _any_of(
    "m g s l L t Pa bar N J W V A Hz K mol M Wh Ah VA eV cal F H T S Ω [oO]hm B bit Gy Sv Bq rad"
)
_SPELLED = _any_of("""
    sec second min minute hr hour day week month yr year met(?:er|re) lit(?:er|re) gram(?:me)? ton(?:ne)? mole
    newton pascal joule watt volt amp ampere ohm hertz kelvin celsius fahrenheit tesla radian deg\\w* percent
    inch(?:es)? foot feet mile pound knot gallon count piece unit dollar euro sekunden? minuten stunden grad
    rpm rps ppm ppb psi ksi atm torr mmhg dba? lbf? lbm ft oz gal gpm cfm mph kph kmh hp btu cp cst lux lx
    pcs pct kgf eur usd gbp unitless dimensionless none
""")
_UNIT = re.compile(
    rf"|[-–—1$€£‰]|[(\[].*[)\]]|.*[/°%²³^].*|C|h|in|Nm|kNm|Nmm|Ns|Pas"
    rf"|{_SYMBOL}\d?(?:[ ·*.]{_SYMBOL}-?\d?)*|(?i:(?:milli|centi|kilo|mega|micro)?{_SPELLED}s?(?:[ -]\w+)?)",
    re.DOTALL,
)
# A letter, or the change of one, is the symbol of a quantity as often as it is a unit.
_QUANTITY_SYMBOL = re.compile(r"[^\W\d]\d?|d[A-Zt]")
_COMMON_LETTER = re.compile("[msghlKNVAWJCLF]")
_TITLE = re.compile(
    r".*(?::|\w \d|\b(?:tests?|reports?|results?|data|experiments?|lab|laboratory|project|series|sheet|table"
    r"|by|draft|rev|version|versuch|messung|protokoll)\b).*",
    re.IGNORECASE,
)

ID_NAME = re.compile(
    r"(?:.*[ _.-])?(?i:id|uid|udi|uuid|guid|ident|identifier|identifiant|identificador|kennung|serial|key)"
    r"|.*[a-z]I[dD]|(?i:id[ _].*|serial[ _.-]?n(?:o|r|umber)\.?)"
)
# These name a counter only if the values count too: there are Reynolds numbers and refractive indices.
COUNTER_NAME = re.compile(
    r"|.*#.*|№|n[°º].*|unnamed: \d+|(?:.*[ _.-])?(?:index|idx|no|nr|num|number|numéro|número|numero)\.?"
    r"|.*nummer|s/?n|"
    + _any_of("""
        row rownames rowid line entry item obs observation record sample specimen subject patient run trial
        case test experiment exp point seq sequence ref reference code label lfd\\.? lp\\.? zeile probe
        versuch messung essai échantillon muestra ensayo campione amostra 序号 编号 番号
    """),
    re.IGNORECASE,
)


def without_unit(name: str) -> str:
    return _UNIT_IN_BRACKETS.sub("", name) or name


def mentions_quantity(name: str) -> bool:
    return bool(_QUANTITY_WORD.search(name))


def names_quantity(name: str) -> bool:
    """Is this a measured thing: by its word, by a unit in brackets, or as a symbol such as x or t?"""
    return mentions_quantity(name) or without_unit(name) != name or (is_symbol(name) and name not in "nNi")


def is_unit(text: str) -> bool:
    return bool(_UNIT.fullmatch(text))


def is_symbol(text: str) -> bool:
    return bool(_QUANTITY_SYMBOL.fullmatch(text))


def is_common_unit_letter(text: str) -> bool:
    return bool(_COMMON_LETTER.fullmatch(text))


def is_title(text: str) -> bool:
    return bool(_TITLE.fullmatch(text))
