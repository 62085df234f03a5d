"""Schemathesis sends valid and invalid requests to every operation, and must find no server error.

EVOSCOPE_TEST_EXAMPLES raises their number.
"""

import os
from contextlib import closing

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from sqlalchemy import update

from evoscope.accounts import tokens, users
from evoscope.queue import control
from evoscope.storage.models import Dataset, Experiment, Job, Role, User
from tests.support.servers import TOKEN, Lab, spec

EXAMPLES = int(os.environ.get("EVOSCOPE_TEST_EXAMPLES", "6"))
TABLE = "a,b,y\n" + "".join(f"{row % 7},{row % 5},{row % 7 * (row % 5)}\n" for row in range(40))
# Generated ids would nearly always miss, and test nothing but the lookup.
EXISTING = {"run_id": 1, "experiment_id": 1, "dataset_id": 1}


def repair(lab):
    """Undo what a request may have done. The stream of an unfinished run would never end."""
    with lab.database.begin() as session:
        control.cancel(session, Job.id > 0)
        for table in (Experiment, Dataset, Job):
            session.execute(update(table).where(table.trashed_at.is_not(None)).values(trashed_at=None))
        session.execute(update(User).values(role=Role.ADMIN, disabled=False, storage_quota_gb=None))
        tokens.preset(session, users.owner(session), TOKEN)


def server_errors(lab, operation, mode):
    found = []

    @given(operation.as_strategy(generation_mode=mode))
    @settings(
        max_examples=EXAMPLES,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    def send(case):
        for name in EXISTING.keys() & (case.path_parameters or {}).keys():
            case.path_parameters[name] = EXISTING[name]
        try:
            status = case.call(headers={"Authorization": f"Bearer {TOKEN}"}).status_code
        except Exception as error:
            status = repr(error)[:300]
        if not isinstance(status, int) or status >= 500:
            found.append(f"{operation.label}: {status} for {case.query} {case.body!r:.500}")
        if operation.method.upper() != "GET":
            repair(lab)

    send()
    return found[:1]


def unbounded(schema, components, place, seen):
    """The places under a schema that take a number without both bounds."""
    if isinstance(schema, list):
        return [found for each in schema for found in unbounded(each, components, place, seen)]
    if not isinstance(schema, dict):
        return []
    if isinstance(reference := schema.get("$ref"), str):
        name = reference.rpartition("/")[2]
        return [] if name in seen or seen.add(name) else unbounded(components[name], components, name, seen)
    if schema.get("type") in ("integer", "number") and not schema.keys() & {"enum", "const"}:
        ends = ({"minimum", "exclusiveMinimum"}, {"maximum", "exclusiveMaximum"})
        return [] if all(schema.keys() & end for end in ends) else [f"{place} ({schema['type']})"]
    place = f"{place}.{schema['name']}" if "in" in schema else place
    inner = [(f"{place}.{name}", each) for name, each in schema.get("properties", {}).items()]
    inner += [(place, each) for name, each in schema.items() if name != "properties"]
    return [found for where, each in inner for found in unbounded(each, components, where, seen)]


def test_every_integer_that_a_request_can_hold_is_bounded(tmp_path):
    """Python's integers have no limit of their own, whereas a float past 1.8e308 is refused as infinite."""
    with closing(Lab(tmp_path)) as lab:
        document = lab.app.openapi()
    found, seen = [], set()
    for path, operations in document["paths"].items():
        for operation in operations.values():
            inputs = [operation.get("parameters"), operation.get("requestBody")]
            found += unbounded(inputs, document["components"]["schemas"], path, seen)

    assert "ExperimentSpec" in seen
    assert [place for place in found if place.endswith("(integer)")] == [], found


@pytest.mark.thorough
def test_no_request_is_a_server_error(tmp_path, cluster):
    # PostgreSQL refuses more kinds of text and number than SQLite does.
    with closing(Lab(tmp_path, cluster.new_database())) as lab:
        lab.upload(TABLE.encode())
        lab.complete(spec(seeds=[1, 2], generations=3) | {"sweep": {"elites": [1, 2]}})
        schema = schemathesis.openapi.from_asgi("/openapi.json", lab.app)
        operations = [result.ok() for result in schema.get_all_operations()]

        errors = []
        for operation in operations:
            errors += server_errors(lab, operation, GenerationMode.POSITIVE)
            if operation.body or operation.query:
                errors += server_errors(lab, operation, GenerationMode.NEGATIVE)

    assert len(operations) > 100
    assert errors == [], "\n".join(errors)
