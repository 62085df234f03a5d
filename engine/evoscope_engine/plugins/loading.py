"""Loading the plug-ins that the operator chose. One that fails is listed, and leaves nothing behind."""

import os
import sys
from collections.abc import Callable, Iterable
from functools import partial
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from evoscope_engine.components import account_of
from evoscope_engine.errors import InputError
from evoscope_engine.plugins.adding import REGISTRIES, SELF, source_of
from evoscope_engine.registry import Plugin

ENTRY_POINT_GROUP = "evoscope.plugins"
VARIABLE = "EVOSCOPE_PLUGINS"


class Failure(NamedTuple):
    name: str
    location: str
    error: str


class Loaded(NamedTuple):
    plugin: Plugin
    provides: dict[str, list[str]]


class _Attempt(NamedTuple):
    name: str
    error: str | None


_attempts: dict[str, _Attempt] = {}


def load(files: Iterable[str | os.PathLike[str]] = ()) -> list[Failure]:
    """Load the installed packages' plug-ins, those in EVOSCOPE_PLUGINS and these files, each only once.

    Return all failures so far.
    """
    for point in entry_points(group=ENTRY_POINT_GROUP):
        _attempt(point.module, f"entry point {point.name} = {point.value}", point.load)
    for file in [*filter(None, os.environ.get(VARIABLE, "").split(os.pathsep)), *files]:
        path = Path(file).expanduser().resolve()
        _attempt(path.stem, str(path), partial(_run, path))
    return failures()


def failures() -> list[Failure]:
    return [Failure(name, location, error) for location, (name, error) in _attempts.items() if error]


def loaded() -> list[Loaded]:
    """Return each plug-in that has added something, by loading or by import."""
    found: dict[Plugin, dict[str, list[str]]] = {}
    for registry in REGISTRIES:
        for name in registry:
            if (origin := registry.origin(name)) is not None:
                found.setdefault(origin, {}).setdefault(registry.noun, []).append(name)
    return [Loaded(*each) for each in found.items()]


def unload(name: str) -> None:
    """Remove all that a plug-in added, so that it can be loaded afresh."""
    for registry in REGISTRIES:
        registry.forget(name)
    for location in [location for location, attempt in _attempts.items() if attempt.name == name]:
        del _attempts[location]
    for module in (name, _private(name)):
        if hasattr(sys.modules.get(module), SELF):
            del sys.modules[module]


def _attempt(name: str, location: str, action: Callable[[], object]) -> None:
    if location in _attempts:
        return
    before = {each.plugin.name for each in loaded()}
    try:
        action()
        _attempts[location] = _Attempt(name, None)
    except (Exception, SystemExit) as error:
        if name not in before:
            for registry in REGISTRIES:
                registry.forget(name)
        _attempts[location] = _Attempt(name, account_of(error))


def _run(path: Path) -> None:
    """Run the very text that is hashed, as the module that `import` would make of it."""
    plugin = Plugin(path.stem, source_of(path))
    for each in loaded():
        if each.plugin == plugin:
            return
        if each.plugin.name == plugin.name:
            raise InputError(f"Another plug-in called {plugin.name} is already loaded. Rename one of them.")
    module = ModuleType(plugin.name if _is_free(plugin.name, path) else _private(plugin.name))
    vars(module).update({"__file__": str(path), SELF: plugin})
    sys.modules[module.__name__] = module
    try:
        exec(compile(plugin.source, path, "exec", dont_inherit=True), vars(module))
        if not any(each.plugin == plugin for each in loaded()):
            raise InputError(
                "It adds nothing. Call the functions of evoscope_engine.plugins as it is imported."
            )
    except BaseException:
        del sys.modules[module.__name__]
        raise


def _is_free(name: str, path: Path) -> bool:
    """A plug-in called random.py must not take the place of Python's own."""
    if not name.isidentifier() or name in sys.modules:
        return False
    found = find_spec(name)
    return found is None or Path(found.origin or "").resolve() == path


def _private(name: str) -> str:
    return f"evoscope_plugin_{name.replace('.', '_')}"
