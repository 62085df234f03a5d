"""The words of the rows around a header: units below it, and titles above."""

import re

from evoscope_engine.problems.screening.headings import any_of

_SYMBOL = r"[pnuµμmcdhkMGT]?" + any_of(
    "m g s l L t Pa bar N J W V A Hz K mol M Wh Ah VA eV cal F H T S Ω [oO]hm B bit Gy Sv Bq rad"
)
_SPELLED = any_of("""
    sec second min minute hr hour day week month yr year met(?:er|re) lit(?:er|re) gram(?:me)? ton(?:ne)? mole
    newton pascal joule watt volt amp ampere ohm hertz kelvin celsius fahrenheit tesla radian deg\\w* percent
    inch(?:es)? foot feet mile pound knot gallon count piece unit dollar euro sekunden? minuten stunden grad
    rpm rps ppm ppb psi ksi atm torr mmhg dba? lbf? lbm ft oz gal gpm cfm mph kph kmh hp btu cp cst lux lx
    pcs pct kgf eur usd gbp unitless dimensionless none
    [мксМГ]?(?:м|г|с|л|Н|Па|Дж|Вт|В|А|Гц|Ом) мин ч [毫厘千]?(?:米|克|秒|牛|帕|瓦|伏|安|升) 分钟 小时
""")
_UNIT = re.compile(
    rf"|[-–—1$€£‰]|[(\[].*[)\]]|.*[/°%²³^].*|C|h|in(?: \S+)?|Nm|kNm|Nmm|Ns|Pas"
    rf"|{_SYMBOL}\d?(?:[ ·*.]{_SYMBOL}-?\d?)*|(?i:(?:milli|centi|kilo|mega|micro)?{_SPELLED}s?(?:[ -]\w+)?)",
    re.DOTALL,
)
_COMMON_LETTER = re.compile("[msghlKNVAWJCLF]")
_TITLE = re.compile(
    r".*(?::|\w \d|\b(?:tests?|reports?|results?|data|experiments?|lab|laboratory|project|series|sheet|table"
    r"|by|draft|rev|version|versuch|messung|protokoll)\b).*",
    re.IGNORECASE,
)


def is_unit(text: str) -> bool:
    return bool(_UNIT.fullmatch(text))


def is_common_unit_letter(text: str) -> bool:
    return bool(_COMMON_LETTER.fullmatch(text))


def is_title(text: str) -> bool:
    return bool(_TITLE.fullmatch(text))
