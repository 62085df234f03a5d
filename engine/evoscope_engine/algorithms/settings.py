"""The settings of every algorithm: when it stops, what its trees are made of, and what is measured."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, NoReturn, Self, TypeAlias

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import InitErrorDetails, PydanticCustomError

from evoscope_engine.components import Choice, Component, Configured, OneOf, name_of, settings_of
from evoscope_engine.errors import InputError
from evoscope_engine.forests import function_symbols
from evoscope_engine.kernels.forest import FIRST_UNARY
from evoscope_engine.kernels.growth import Grammar
from evoscope_engine.measures.extra import EXTRA_MEASURES
from evoscope_engine.primitives.functions import FUNCTIONS
from evoscope_engine.registry import Registry

# Holds where no length limit is set, so that memory has a bound.
LENGTH_CEILING = 5_000
# The time to fit a tree's numbers grows with the cube of its length.
FITTED_LENGTH_CEILING = 500
MOST_GENERATIONS = 1_000_000_000
MOST_SECONDS = 1e9
# The order of forms. An algorithm's own groups follow.
GROUPS = ("Population", "Stopping", "Selection", "Variation", "Trees", "Measuring")


def _known_function(name: str) -> str:
    if name not in FUNCTIONS:
        raise ValueError(f"There is no function {name[:50]!r}. Choose from {', '.join(FUNCTIONS)}.")
    return name


FunctionName: TypeAlias = Annotated[
    str,
    AfterValidator(_known_function),
    Field(json_schema_extra=lambda schema: schema.update(enum=list(FUNCTIONS))),
]


def setting(group: str, default: Any, title: str, description: str, **bounds: Any) -> Any:
    return Field(default, title=title, description=description, json_schema_extra={"group": group}, **bounds)


def inherited(name: str, default: Any, **wording: str) -> Any:
    """Declare a shared setting again in a subclass, with another default and perhaps title or description."""
    field = next(model.model_fields[name] for model in _family(Settings) if name in model.model_fields)
    words = {"title": field.title or "", "description": field.description or ""} | wording
    bounds = {key: getattr(bound, key) for bound in field.metadata for key in getattr(bound, "__slots__", ())}
    return setting(group_of(field), default, words["title"], words["description"], **bounds)


def group_of(field: Any) -> str:
    return str((field.json_schema_extra or {}).get("group", "Other"))


def _family(model: type[BaseModel]) -> Iterator[type[BaseModel]]:
    generation = [model]
    while generation:
        yield from generation
        generation = [child for parent in generation for child in parent.__subclasses__()]


def _grouped(schema: dict[str, Any]) -> None:
    def place(item: tuple[str, Any]) -> int:
        group = item[1].setdefault("group", "Other") if item[0] != "kind" else GROUPS[0]
        return GROUPS.index(group) if group in GROUPS else len(GROUPS)

    schema["properties"] = dict(sorted(schema["properties"].items(), key=place))


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, json_schema_extra=_grouped)

    kind: str
    label: str | None = setting(
        "Population",
        None,
        "Label",
        "Its name in charts and tables. By default that is made from what tells it apart.",
        min_length=1,
        max_length=100,
    )

    population_size: int = setting(
        "Population", 500, "Population size", "Individuals in each generation.", ge=2, le=1_000_000
    )

    generations: int = setting(
        "Stopping", 1000, "Generations", "Stop after this many generations.", ge=0, le=MOST_GENERATIONS
    )
    max_evaluations: int | None = setting(
        "Stopping",
        None,
        "Evaluation limit",
        "Stop after the generation that reaches this count.",
        ge=1,
        le=10**15,
    )
    max_seconds: float | None = setting(
        "Stopping",
        None,
        "Time limit (s)",
        "Stop once the run has used this much CPU time. Where it stops is not exactly repeatable.",
        gt=0,
        le=MOST_SECONDS,
    )
    target_quality: float | None = setting(
        "Stopping",
        None,
        "Target quality",
        "Stop once the best quality reaches this, on the last target.",
        ge=-1e300,
        le=1,
    )

    constant_iterations: int = setting(
        "Variation",
        0,
        "Constant optimisation",
        "The most Levenberg-Marquardt steps that fit each new tree's constants and weights; 0: none.",
        ge=0,
        le=100,
    )
    functions: tuple[FunctionName, ...] = setting(
        "Trees",
        ("add", "sub", "mul", "div", "exp", "log"),
        "Functions",
        "What formulas are built from. Near zero, protected_div gives 1 and protected_log gives 0.",
        min_length=1,
    )
    max_length: int = setting(
        "Trees",
        50,
        "Length limit",
        f"The most nodes in a tree. 0 leaves only the depth limit, and a ceiling of {LENGTH_CEILING:,}.",
        ge=0,
        le=LENGTH_CEILING,
    )

    similarity_every: int = setting(
        "Measuring",
        1,
        "Similarity interval",
        "Measure both similarities every so many generations; 0: never.",
        ge=0,
        le=MOST_GENERATIONS,
    )
    snapshot_every: int = setting(
        "Measuring",
        100,
        "Snapshot interval",
        "Keep the population every so many generations; 0: only the last.",
        ge=0,
        le=MOST_GENERATIONS,
    )
    extra_measures: tuple[Annotated[Choice, OneOf(EXTRA_MEASURES)], ...] = setting(
        "Measuring", (), "Extra measures", "Series that plug-ins add.", max_length=50
    )

    @property
    def quality_kind(self) -> Literal["r2", "mse"]:
        """Whether quality is the squared correlation with the target, or minus the mean squared error."""
        return "r2"

    @property
    def depth_limit(self) -> int:
        return LENGTH_CEILING

    @property
    def length_limit(self) -> int:
        """The most nodes that both limits allow."""
        return min(self.max_length or LENGTH_CEILING, (1 << min(self.depth_limit, 30)) - 1)

    @property
    def ramped(self) -> bool:
        """Whether random trees are made by ramped half-and-half, and not by PTC2."""
        return False

    def grammar(self, inputs: int) -> Grammar:
        symbols = function_symbols(self.functions)
        return Grammar(
            binary=symbols[symbols < FIRST_UNARY],
            unary=symbols[symbols >= FIRST_UNARY],
            inputs=inputs,
            max_length=self.length_limit,
            max_depth=self.depth_limit,
            min_initial_depth=2,
            max_initial_depth=6,
            fixed_constants=np.empty(0),
            constant_min=-20.0,
            constant_max=20.0,
            weighted_variables=True,
            weight_mean=1.0,
            weight_deviation=1.0,
        )

    @classmethod
    def registries(cls) -> dict[str, Registry[Component]]:
        """Return the settings that choose components, each with the registry that it chooses from."""
        return {"extra_measures": EXTRA_MEASURES}

    def choices(self) -> Iterator[tuple[str, Registry[Component], Choice]]:
        """Yield each chosen component, after the path that its own settings' names start with."""
        for name, registry in self.registries().items():
            chosen = getattr(self, name)
            if isinstance(chosen, tuple):
                yield from ((f"{name}.{name_of(each)}", registry, each) for each in chosen)
            else:
                yield name, registry, chosen

    def flat_settings(self) -> dict[str, Any]:
        """Return every setting as JSON. Components go by name, and their own settings by dotted names."""
        flat = self.model_dump(mode="json", exclude={"kind", "label"})
        for name in self.registries():
            flat[name] = (
                list(map(name_of, flat[name])) if isinstance(flat[name], list) else name_of(flat[name])
            )
        for path, registry, choice in self.choices():
            own = settings_of(registry, choice).model_dump(mode="json")
            flat |= {f"{path}.{name}": value for name, value in own.items()}
        return flat

    def full_name(self, name: str) -> str | None:
        """Return the key in `flat_settings` that a name stands for, if this configuration has the setting."""
        path, _, own = name.rpartition(".")
        for prefix, registry, choice in self.choices():
            component = registry[name_of(choice)]
            if prefix == path:
                return name if own in component.settings.model_fields else component.housed.get(own)
        return name if name in type(self).model_fields and name not in ("kind", "label") else None

    def idle_settings(self) -> dict[str, str]:
        """Return the settings that the others leave without effect, each with the reason."""
        return {}

    def effective_settings(self) -> dict[str, Any]:
        """Return what decides a run. Where this is equal, so are the runs."""
        idle = self.idle_settings()
        flat = {name: value for name, value in self.flat_settings().items() if name.split(".")[0] not in idle}
        sets = {name: sorted(flat[name]) for name in ("functions", "mutations") if name in flat}
        return flat | sets | {"max_length": self.length_limit}

    def changed(self, **settings: Any) -> Self:
        """Return a validated copy with other settings. A component's own have dotted names."""
        plain = {name: value for name, value in settings.items() if "." not in name}
        copy = self.model_validate(self.model_dump(exclude_unset=True) | self._housed(plain))
        for name in (name for name in settings if name not in plain):
            full_name = copy.full_name(name)
            if full_name is None:
                raise InputError(f"None of the chosen components has a setting {name!r}.", name)
            field, *_, own = name.split(".")
            if "." not in full_name:
                copy = copy.changed(**{full_name: settings[name]})
                continue
            chosen = [
                _as_dict(choice) | {own: settings[name]} if f"{path}.{own}" == name else choice
                for path, _, choice in copy.choices()
                if path.split(".")[0] == field
            ]
            copy = copy.changed(**{field: chosen if isinstance(getattr(copy, field), tuple) else chosen[0]})
        return copy

    def refuse(self, name: str, message: str) -> NoReturn:
        """Raise, from a validator, an error that belongs to one setting."""
        kind = PydanticCustomError("value_error", "{message}", {"message": message})
        error = InitErrorDetails(type=kind, loc=(name,), input=getattr(self, name))
        raise ValidationError.from_exception_data(type(self).__name__, [error])

    @model_validator(mode="before")
    @classmethod
    def _house_settings(cls, given: Any) -> Any:
        return cls._housed(given)

    @classmethod
    def _housed(cls, given: Any) -> Any:
        """Move a component's settings to where the algorithm keeps them: `size` to `tournament_size`."""
        for field, registry in cls.registries().items() if isinstance(given, dict) else ():
            choice = given.get(field)
            if not isinstance(choice, dict) or not isinstance(name := choice.get("name"), str):
                continue
            for own, home in registry[name].housed.items() if name in registry else ():
                if own in choice:
                    default = cls.model_fields[home].default
                    if given.get(home, default) not in (default, choice[own]):
                        raise InputError(f"Give either {home} or the {field}'s {own}, not both.", home)
                    rest = {key: value for key, value in given[field].items() if key != own}
                    given = given | {field: rest, home: choice[own]}
        return given

    @model_validator(mode="after")
    def _check_shared_settings(self) -> Self:
        if self.label is not None and not (self.label.strip() and self.label.isprintable()):
            self.refuse("label", "A label is one line of visible text.")
        if self.target_quality is not None and self.target_quality > (top := int(self.quality_kind == "r2")):
            self.refuse(
                "target_quality", f"With the objective {self.quality_kind}, quality is at most {top}."
            )
        if self.constant_iterations and self.length_limit > FITTED_LENGTH_CEILING:
            self.refuse("max_length", f"Constants are optimised in at most {FITTED_LENGTH_CEILING} nodes.")
        for name in ("functions", *self.registries()):
            chosen = getattr(self, name)
            if isinstance(chosen, tuple) and len(set(map(name_of, chosen))) < len(chosen):
                self.refuse(name, f"Name each of the {name.replace('_', ' ')} only once.")
        return self


def _as_dict(choice: Choice) -> dict[str, Any]:
    return choice.model_dump() if isinstance(choice, Configured) else {"name": choice}
