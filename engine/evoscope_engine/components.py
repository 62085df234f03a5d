"""The exchangeable parts of an algorithm. Each has a name, a description and settings of its own."""

import inspect
import re
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model, field_validator
from pydantic_core import core_schema

from evoscope_engine.errors import InputError, PluginError
from evoscope_engine.registry import Registry

# Beyond this a whole number is no longer exact as a float, which is what JSON readers make of it.
LARGEST_WHOLE_SETTING = 10**15
TRACEBACK_CHARACTERS = 1200


class OwnSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*")
    @classmethod
    def _bounded(cls, value: Any) -> Any:
        for number in value if isinstance(value, list | tuple) else [value]:
            if isinstance(number, int) and abs(number) > LARGEST_WHOLE_SETTING:
                raise ValueError(f"A whole number can be at most {LARGEST_WHOLE_SETTING:,}.")
        return value


def _free(trees: int, rows: int, /, **own: Any) -> float:
    return 0.0


@dataclass(frozen=True)
class Component:
    """It is either a Python `function`, or the `opcode` by which a compiled kernel knows it."""

    description: str
    function: Callable[..., Any] | None = None
    opcode: int = -1
    settings: type[OwnSettings] = OwnSettings
    # Own settings that are kept among the algorithm's, as a tournament's size is in `tournament_size`.
    housed: Mapping[str, str] = field(default_factory=dict)
    # What one call costs, by trees, rows and its own settings, for an algorithm's estimates.
    memory_bytes: Callable[..., float] = _free
    seconds: Callable[..., float] = _free

    @classmethod
    def of(cls, function: Callable[..., Any], **costs: Any) -> "Component":
        """Keyword-only parameters become settings. A docstring's line "name: text" describes one."""
        hints, text = get_type_hints(function, include_extras=True), inspect.getdoc(function) or ""
        fields: dict[str, Any] = {}
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind is not parameter.KEYWORD_ONLY:
                continue
            if parameter.default is parameter.empty or name == "name":
                raise InputError(f"The setting {name!r} needs a default, and cannot be called 'name'.")
            line = re.search(rf"^[ \t]*{name}: *(.*(?:\n[ \t]+(?!\w+:)\S.*)*)", text, re.MULTILINE)
            text = text.replace(line[0], "") if line else text
            about = Field(
                parameter.default,
                title=name.replace("_", " ").capitalize(),
                description=" ".join(line[1].split()) if line else "",
            )
            fields[name] = (hints.get(name, type(parameter.default)), about)
        settings = create_model("Settings", __base__=OwnSettings, **fields)
        # Fails now, and not on the launch form, if a setting has no form in JSON.
        settings.model_json_schema()
        return cls(" ".join(text.split()), function, settings=settings, **costs)


class Configured(BaseModel):
    """A component's name, with values for its own settings."""

    model_config = ConfigDict(frozen=True, extra="allow")

    name: str


Choice: TypeAlias = str | Configured


def name_of(choice: Any) -> Any:
    """Return the name in a choice, or in the JSON for one."""
    if isinstance(choice, dict):
        return choice.get("name")
    return choice.name if isinstance(choice, Configured) else choice


def settings_of(registry: Registry[Component], choice: Choice) -> OwnSettings:
    given = choice.model_extra if isinstance(choice, Configured) else {}
    return registry[name_of(choice)].settings.model_validate(given)


class Use(NamedTuple):
    """An entry of a registry that an algorithm works with."""

    role: str
    registry: Registry[Any]
    name: str
    description: str
    settings: Mapping[str, Any] = {}


@dataclass(frozen=True, eq=False)
class OneOf:
    """Annotates a `Choice`. Validation and the JSON schema read the registry each time."""

    registry: Registry[Component]

    def __get_pydantic_core_schema__(self, _source: Any, _handler: Any) -> core_schema.CoreSchema:
        dump = core_schema.plain_serializer_function_ser_schema(
            lambda choice: choice if isinstance(choice, str) else choice.model_dump(mode="json")
        )
        return core_schema.no_info_plain_validator_function(self._validate, serialization=dump)

    def __get_pydantic_json_schema__(self, _schema: Any, _handler: Any) -> dict[str, Any]:
        components, objects = {}, []
        for name, component in self.registry.items():
            own, origin = component.settings.model_json_schema()["properties"], self.registry.origin(name)
            components[name] = {
                "description": component.description,
                "plugin": origin and origin.name,
                "settings": own,
            }
            if own:
                properties = {"name": {"const": name}} | own
                objects.append({"type": "object", "properties": properties, "required": ["name"]})
        names: dict[str, Any] = (
            {"type": "string", "enum": list(self.registry)} if self.registry else {"not": {}}
        )
        return ({"anyOf": [names, *objects]} if objects else names) | {"components": components}

    def _validate(self, given: Any) -> Choice:
        given = given.model_dump() if isinstance(given, Configured) else given
        name, noun = name_of(given), self.registry.noun
        if not isinstance(name, str):
            raise ValueError(f'Give a {noun} by its name, or as {{"name": ...}} with its settings.')
        component = self.registry.require(name)
        if isinstance(given, str) or len(given) == 1:
            return name
        own = {key: value for key, value in given.items() if key != "name"}
        if unknown := [key for key in own if key not in component.settings.model_fields]:
            offered = ", ".join([*component.settings.model_fields, *component.housed]) or "none"
            raise ValueError(f"The {noun} {name} has no setting {unknown[0]!r}. It has {offered}.")
        return Configured(name=name, **component.settings.model_validate(own).model_dump(mode="json"))


def bound(registry: Registry[Component], choice: Choice) -> Callable[..., Any]:
    """Return a Python component's function with its settings filled in."""
    function, own = registry[name_of(choice)].function, dict(settings_of(registry, choice))
    assert function is not None
    return lambda *arguments: function(*arguments, **own)


class blame:
    """A context. If the entry is a plug-in's, whatever is raised within becomes a `PluginError` naming it."""

    def __init__(self, registry: Registry[Any], name: str, *passing: type[BaseException]) -> None:
        self.registry, self.name, self.passing = registry, name, passing

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if not isinstance(error, Exception | SystemExit) or isinstance(error, (PluginError, *self.passing)):
            return
        if (origin := self.registry.origin(self.name)) is not None:
            culprit = f"The {self.registry.noun} {self.name} of the plug-in {origin.name}"
            raise PluginError(f"{culprit} failed. {account_of(error)}") from error


def account_of(error: BaseException) -> str:
    """Return an exception's message, then its traceback without the engine's own frames."""
    engine = Path(__file__).parent
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not Path(frame.filename).is_relative_to(engine)
    ]
    said = error.errors()[0]["msg"] if isinstance(error, ValidationError) else str(error)
    trail = "".join(traceback.format_list(frames))[-TRACEBACK_CHARACTERS:].rstrip()
    return f"{type(error).__name__}: {said[:400]}" + (
        trail and f"\nTraceback (most recent call last):\n{trail}"
    )
