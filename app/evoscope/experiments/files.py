"""An experiment as a TOML file, with the same keys as the JSON body."""

import tomllib
from typing import Any

import tomli_w
from pydantic import ValidationError

from evoscope.base.validation import plain_message
from evoscope.experiments.spec import ExperimentSpec
from evoscope_engine.errors import InputError

# TOML has no null. Only settings and swept values can be null; a plug-in's may also be that very word.
_WRITTEN: dict[str | None, str | None] = {None: "none", "none": "'none'"}
_READ = {written: value for value, written in _WRITTEN.items()}


def _replace(value: Any, words: dict[str | None, str | None]) -> Any:
    if isinstance(value, dict):
        # A label is any text, and is left out where there is none.
        return {key: each if key == "label" else _replace(each, words) for key, each in value.items()}
    if isinstance(value, list):
        return [_replace(each, words) for each in value]
    return words.get(value, value)


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    return [_without_nulls(each) for each in value] if isinstance(value, list) else value


def to_toml(written: dict[str, Any]) -> str:
    settings = {key: _replace(written[key], _WRITTEN) for key in ("algorithms", "sweep") if written.get(key)}
    given = _without_nulls(written | settings)
    return tomli_w.dumps({key: value for key, value in given.items() if value or value is False})


def faults_of(error: ValidationError) -> str:
    return " ".join(
        f"{'.'.join(map(str, each['loc']))}: {plain_message(each)}" for each in error.errors()[:5]
    )


def from_toml(content: bytes) -> ExperimentSpec:
    try:
        written = tomllib.loads(content.decode("utf-8-sig"))
        settings = {key: _replace(written[key], _READ) for key in ("algorithms", "sweep") if key in written}
        return ExperimentSpec.model_validate(written | settings)
    except ValidationError as error:
        raise InputError(f"This is not a valid experiment. {faults_of(error)}", "file") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is not a TOML file in UTF-8: {error}", "file") from None
