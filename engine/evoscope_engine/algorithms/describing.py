"""From an algorithm's settings to the parts of its profile."""

from collections.abc import Iterator

from pydantic_core import to_jsonable_python

from evoscope_engine.algorithms.breeding_settings import BreedingSettings
from evoscope_engine.algorithms.settings import Settings, group_of
from evoscope_engine.components import Use, name_of, settings_of
from evoscope_engine.formulas.definitions import formula_of
from evoscope_engine.primitives.functions import FUNCTIONS
from evoscope_engine.profile import SettingInEffect


def components_used(settings: Settings) -> Iterator[Use]:
    idle = settings.idle_settings()
    for path, registry, choice in settings.choices():
        if path.split(".")[0] not in idle:
            component = registry[name := name_of(choice)]
            own = settings_of(registry, choice).model_dump(mode="json")
            own |= {short: getattr(settings, home) for short, home in component.housed.items()}
            yield Use(registry.noun, registry, name, component.description, own)
    for name in settings.functions:
        if FUNCTIONS.origin(name) is not None:
            yield Use("function", FUNCTIONS, name, formula_of(FUNCTIONS[name]))


def settings_in_effect(settings: Settings) -> Iterator[SettingInEffect]:
    flat, idle, fields = settings.flat_settings(), settings.idle_settings(), type(settings).model_fields
    for name, field in fields.items():
        if name not in flat or name in idle:
            continue
        group = group_of(field)
        yield SettingInEffect(
            name=name,
            title=field.title or name,
            group=group,
            value=flat[name],
            default=to_jsonable_python(field.get_default(call_default_factory=True)),
            own=name not in (*BreedingSettings.model_fields, "elites"),
        )
        for path, registry, choice in settings.choices():
            own = registry[name_of(choice)].settings.model_fields if path.split(".")[0] == name else {}
            for short, inner in own.items():
                yield SettingInEffect(
                    name=f"{path}.{short}",
                    title=f"{name_of(choice)}: {short}".replace("_", " ").capitalize(),
                    group=group,
                    value=flat[f"{path}.{short}"],
                    default=to_jsonable_python(inner.default),
                    own=True,
                )
