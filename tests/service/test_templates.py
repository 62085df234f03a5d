"""Rules that hold for every template, also for the branches that no test renders."""

from jinja2 import nodes

from evoscope.publishing.templating import templates
from evoscope.web.application import create_app

SOURCES = {name: templates.loader.get_source(templates, name)[0] for name in templates.list_templates()}


def test_no_line_is_too_long_to_read():
    lines = [(name, line) for name, source in SOURCES.items() for line in source.splitlines()]

    assert [name for name, line in lines if len(line) > 160] == []


def test_every_route_that_is_named_exists_and_gets_its_parts():
    paths = create_app(None, None).state.paths
    named = [
        (call.args[0].value, len(call.args) - 1)
        for source in SOURCES.values()
        for call in templates.parse(source).find_all(nodes.Call)
        if getattr(call.node, "name", "") == "route" and isinstance(call.args[0], nodes.Const)
    ]

    assert len(named) > 100
    assert [name for name, parts in named if name not in paths or paths[name].count("{") != parts] == []
