"""Pydantic's errors in the words of the product, for every place that shows one to a user."""

import re
from collections.abc import Mapping
from typing import Any

from evoscope.base.wording import counted

_WHOLE = "Must be a whole number."
_NUMBER = "Must be a number."
_LIST = "Must be a list."
_SETTINGS = "Must be a set of names with their values."
_SENTENCES = {
    "missing": "This is required.",
    "extra_forbidden": "There is no setting of this name.",
    "greater_than": "Must be more than {gt}.",
    "greater_than_equal": "Must be at least {ge}.",
    "less_than": "Must be less than {lt}.",
    "less_than_equal": "Must be at most {le}.",
    "multiple_of": "Must be a multiple of {multiple_of}.",
    "finite_number": "Must be a finite number.",
    "int_parsing_size": "This number is too large.",
    "literal_error": "Must be {expected}.",
    "enum": "Must be {expected}.",
    "union_tag_invalid": "Must be one of {expected_tags}.",
    "union_tag_not_found": "This needs {discriminator}.",
    "string_type": "Must be text.",
    "string_unicode": "This holds a broken character.",
    "json_invalid": "This is not valid JSON.",
    "recursion_loop": "This is nested too deeply.",
    **dict.fromkeys(["int_type", "int_parsing", "int_from_float"], _WHOLE),
    **dict.fromkeys(["float_type", "float_parsing"], _NUMBER),
    **dict.fromkeys(["bool_type", "bool_parsing"], "Must be true or false."),
    **dict.fromkeys(["list_type", "tuple_type", "set_type", "frozen_set_type"], _LIST),
    **dict.fromkeys(["dict_type", "model_type", "model_attributes_type"], _SETTINGS),
}


def _shown(value: object) -> str:
    if isinstance(value, int | float):
        return f"{int(value):,}" if value == int(value) and abs(value) < 1e15 else f"{value:g}"
    return str(value).replace("'", "")


def _mismatch(text: str, pattern: str) -> str:
    """Our patterns are sets of allowed characters, some with a length."""
    odd = next((letter for letter in text[:20_000] if not re.fullmatch(pattern, letter)), None)
    if odd is not None:
        return f"This cannot hold {f'“{odd}”' if odd.isprintable() else 'line breaks or control characters'}."
    if longest := re.search(r",(\d+)\}\$$", pattern):
        return f"Use at most {longest[1]} characters." if text.strip() else "This cannot be empty."
    return "This is not in the form that is needed."


def plain_message(error: Mapping[str, Any]) -> str:
    """`error` is one of a ValidationError's `errors()`. Messages of our own validators pass as they are."""
    facts = error.get("ctx", {})
    match error["type"]:
        case kind if kind in _SENTENCES:
            return _SENTENCES[kind].format_map({name: _shown(value) for name, value in facts.items()})
        case "too_short":
            return f"Give at least {counted(facts['min_length'], 'value')}."
        case "too_long":
            return f"Give at most {counted(facts['max_length'], 'value')}."
        case "string_too_short" if facts["min_length"] == 1:
            return "This cannot be empty."
        case "string_too_short":
            return f"Use at least {facts['min_length']:,} characters."
        case "string_too_long":
            return f"Use at most {facts['max_length']:,} characters."
        case "string_pattern_mismatch":
            return _mismatch(str(error.get("input", "")), facts["pattern"])
    return str(error["msg"]).removeprefix("Value error, ").replace("Input should be", "Must be", 1)
