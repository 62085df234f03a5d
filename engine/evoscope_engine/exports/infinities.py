"""Spreadsheet formulas for models that pass through infinity, as 1/(1 + 2/x) does at x = 0.

Float64 gives 0 there, but a spreadsheet gives an error. So each operation gets a cell of its own, in which
±1E+300 stands for infinity and ±1E-300 for a zero with its sign.
"""

import math

from evoscope_engine.exports.code import Language, literal, spellings
from evoscope_engine.primitives.functions import NEAR_ZERO

_HUGE, _TINY = "1E+300", "1E-300"
_A, _B = "{0}", "{1}"
_SIGN = f"SIGN({_A})*SIGN({_B})"


def _infinite(value: str) -> str:
    return f"ABS({value})>1E+290"


def _zero(value: str) -> str:
    return f"ABS({value})<1E-290"


def _clamped(magnitude: str, on_error: str = _HUGE) -> str:
    return f"MEDIAN({_TINY},IFERROR(ABS({magnitude}),{on_error}),{_HUGE})"


def nonzero(value: str) -> str:
    return f"IF({value}=0,{_TINY},{value})"


def _sum(sign: str) -> str:
    total = f"{_A}{sign}{_B}"
    opposed = f"{_SIGN}{'<' if sign == '+' else '>'}0"
    return (
        f"IF(AND({_infinite(_A)},{_infinite(_B)},{opposed}),NA(),"
        f"IF(OR({_infinite(_A)},{_infinite(_B)}),SIGN({total})*{_HUGE},{nonzero(total)}))"
    )


def _product(operation: str, grows: str, shrinks: str, sign: str = _SIGN) -> str:
    grows, shrinks = f"OR({_infinite(_A)},{grows})", f"OR({_zero(_A)},{shrinks})"
    return f"({sign}*IF({grows},IF({shrinks},NA(),{_HUGE}),IF({shrinks},{_TINY},{_clamped(operation)})))"


_QUOTIENT = _product(f"{_A}/{_B}", grows=_zero(_B), shrinks=_infinite(_B))
_RISES = f"IF((ABS({_A})>1)=({_B}>0),{_HUGE},{_TINY})"
# In float64, x^0 and 1^x are 1 even where x is undefined.
_POWER = (
    f"IF(OR(IFERROR({_zero(_B)},FALSE),IFERROR({_A}=1,FALSE)),1,"
    f"IF(AND({_A}<-1E-290,{_A}>-1E+290,{_B}<>INT({_B})),NA(),"
    f"IF(AND({_A}<0,{_B}-2*INT({_B}/2)=1),-1,1)*"
    f"IF(OR({_zero(_A)},{_infinite(_A)}),{_RISES},{_clamped(f'POWER(ABS({_A}),{_B})', _RISES)})))"
)

WITH_INFINITIES = Language(
    number=lambda value: literal(value or math.copysign(float(_TINY), value), _HUGE, "NA()").upper(),
    # The other functions need no care: atan, min and their kind take a stand-in as the number that it is.
    calls=spellings("sheet")
    | {
        "add": _sum("+"),
        "sub": _sum("-"),
        "mul": _product(f"{_A}*{_B}", grows=_infinite(_B), shrinks=_zero(_B)),
        "div": _QUOTIENT,
        "exp": f"IF({_A}>690,{_HUGE},IF({_A}<-690,{_TINY},EXP({_A})))",
        "log": f"IF({_zero(_A)},-{_HUGE},IF({_A}>1E+290,{_HUGE},{nonzero(f'LN({_A})')}))",
        "sin": f"IF({_infinite(_A)},NA(),SIN({_A}))",
        "cos": f"IF({_infinite(_A)},NA(),COS({_A}))",
        "tanh": f"IF({_zero(_A)},{_A},TANH(MEDIAN(-50,{_A},50)))",
        "sqrt": f"IF(OR({_zero(_A)},{_A}>1E+290),{_A},SQRT({_A}))",
        "square": f"IF({_zero(_A)},{_TINY},{_clamped(f'{_A}*{_A}')})",
        "tan": f"IF({_infinite(_A)},NA(),TAN({_A}))",
        "acos": nonzero(f"ACOS({_A})"),
        "aq": _product(
            f"{_A}/SQRT(1+{_B}*{_B})", grows="FALSE", shrinks=f"ABS({_B})>1E+154", sign=f"SIGN({_A})"
        ),
        "pow": _POWER,
        "protected_div": f"IF(ABS({_B})<{NEAR_ZERO:E},1,{_QUOTIENT})",
        "protected_log": f"IF(ABS({_A})<{NEAR_ZERO:E},{_TINY},IF({_infinite(_A)},{_HUGE},LN(ABS({_A}))))",
    },
)


def ordinary_number(cell: str) -> str:
    """Turn a stand-in back into zero, or into an error."""
    return f"IF({_infinite(cell)},NA(),IF({_zero(cell)},0,{cell}))"
