"""Every route of the application, asked by every kind of visitor.

Who may use a route follows from its address and the tables below, not from the checks that it declares.
A new route that fits no rule fails the test until it is entered here.
"""

import re
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest
from fastapi.routing import iter_route_contexts

from evoscope.storage.models import Role
from evoscope.web import dependencies
from tests.support.servers import Lab, spec

SECRET = "Unpublished"
TABLE = b"a,b,y\n" + b"".join(b"%d,%d,%d\n" % (n, n % 7, n * (n % 7)) for n in range(40))

ADMINS = {"admin"}
OWNERS = ADMINS | {"owner"}
MEMBERS = OWNERS | {"member"}
ACCOUNTS = MEMBERS | {"viewer"}
VISITORS = ACCOUNTS | {"link holder", "holder of another link"}
EVERYONE = VISITORS | {"anonymous"}

# The first pattern that matches "METHOD /path" decides. Whatever names a piece of work is, in addition,
# open only to those who may read that work.
WORK = r"/(experiments|runs|datasets)/\{(experiment|run|dataset)_id\}"
RULES = {
    r"GET /(healthz|readyz|docs|openapi\.json|shared|static|plotly|static-offline-docs)": EVERYONE,
    r"(GET|POST) /(sign-in|sign-out|join)": EVERYONE,
    r"\w+ /(people|invitations)\b.*": ADMINS,
    r"\w+ /account\b.*": ACCOUNTS,
    r"GET /(server|metrics|trash)": ACCOUNTS,
    r"\w+ /trash/.*": OWNERS,
    r"GET /(|catalogue|status|experiments|datasets)": VISITORS,
    r"GET /(compare|compare/ranks|comparison/.*)": VISITORS,
    r"GET /studies": ACCOUNTS,
    r"GET /launch": MEMBERS,
    r"POST /studies/\w+": MEMBERS,
    rf"POST {WORK}/fork": MEMBERS,
    r"POST /(experiments|estimates|datasets|specs|specs/toml|tracked-runs)": MEMBERS,
    rf"GET {WORK}/links": OWNERS,
    rf"GET {WORK}.*": VISITORS,
    rf"POST {WORK}/(predict(/table)?|selection)": VISITORS,
    rf"(POST|PUT|PATCH|DELETE) {WORK}.*": OWNERS,
}


def routes_of(app):
    for route in iter_route_contexts(app.routes):
        for method in sorted((route.methods or {"GET"}) - {"HEAD"}):
            yield method, route.path


def look_up(table, method, path):
    label = f"{method} {path.removeprefix('/api/v1')}"
    return next((entry for pattern, entry in table.items() if re.fullmatch(pattern, label)), None)


def add_work(lab, owner, name, shared=False):
    dataset = owner.post("/datasets", files={"file": (f"{name}.csv", TABLE)}).json()["id"]
    body = spec(generations=2) | {"name": name, "problems": [{"dataset": dataset, "target": "y"}]}
    experiment, trashed = (owner.post("/experiments", json=body).json()["id"] for _ in range(2))
    owner.delete(f"/experiments/{trashed}")
    lab.work()
    links = []
    for path in (f"/experiments/{experiment}", f"/datasets/{dataset}"):
        assert owner.patch(path, json={"shared": shared}).is_success
        links.append(owner.post(f"{path}/links", json={}).json()["url"])
    run = owner.get(f"/experiments/{experiment}/runs").json()["items"][0]["id"]
    ids = {"experiment_id": experiment, "run_id": run, "dataset_id": dataset, "item_id": trashed}
    return SimpleNamespace(ids=ids, links=links, spec=body)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """One database is enough here; the tests of sharing try the rule's SQL on both."""
    with closing(Lab(tmp_path_factory.mktemp("access"))) as made:
        yield made


@pytest.fixture(scope="module")
def world(lab):
    roles = {"owner": Role.MEMBER, "member": Role.MEMBER, "viewer": Role.VIEWER, "admin": Role.ADMIN}
    people = {name: lab.person(f"the {name}", role) for name, role in roles.items()}
    private = add_work(lab, people["owner"], SECRET)
    shared = add_work(lab, people["owner"], "For the lab", shared=True)
    clients = {name: lab.client(prefix="") for name in EVERYONE}
    for name, api in people.items():
        clients[name].headers.update(api.headers)
    for name, work in (("link holder", private), ("holder of another link", shared)):
        for link in work.links:
            clients[name].get(link, follow_redirects=False)
    return SimpleNamespace(clients=clients, private=private, shared=shared)


@contextmanager
def _never_committing(database):
    """So that those who may delete something do not take it from the next in line."""
    with database() as session:
        session.commit = session.rollback
        yield session


def ask(client, method, path, work):
    """Return the answer, and whether the request named the work. An empty body gets as far as the checks."""
    values = work.ids | {"kind": "experiments"}
    address = re.sub(r"\{(\w+)\}", lambda name: str(values.get(name[1], 999)), path)
    naming_it_elsewhere = {
        r"POST /(experiments|estimates)": {"json": work.spec},
        r"GET /launch": {"params": {"clone": work.ids["experiment_id"]}},
        r"GET /(compare|compare/ranks|comparison/.*)": {"params": {"run": work.ids["run_id"]}},
    }
    extra = look_up(naming_it_elsewhere, method, path)
    options = extra or ({} if method == "GET" else {"json": {}})
    answer = client.request(method, address, follow_redirects=False, **options)
    return answer, bool(extra or re.search(WORK, path))


def is_refusal(answer):
    hidden = re.search("not shared with you|trash has no such", answer.text) and answer.status_code >= 400
    # The Compare pages go on without what the visitor may not read, and say so.
    left_out = answer.url.path.startswith("/compare") and "not shared with you" in answer.text
    return answer.status_code in (401, 403) or bool(hidden) or left_out


def test_every_route_has_a_rule(lab):
    routes = list(routes_of(lab.app))
    assert ("GET", "/api/v1/runs/{run_id}/events") in routes and ("GET", "/people") in routes
    unknown = [" ".join(route) for route in routes if look_up(RULES, *route) is None]
    assert not unknown, f"Say in RULES who may use: {unknown}"


def test_every_route_admits_exactly_those_whom_the_rule_names(lab, world, monkeypatch):
    monkeypatch.setattr(dependencies, "_committing", _never_committing)
    cases = [
        (world.private, OWNERS | {"link holder"}, EVERYONE),
        (world.shared, ACCOUNTS | {"holder of another link"}, {"member", "viewer", "link holder"}),
    ]
    faults = []
    for method, path in routes_of(lab.app):
        admitted = look_up(RULES, method, path) or set()
        for work, readers, askers in cases:
            if admitted == EVERYONE:
                askers = {"anonymous"} if method == "GET" else set()
            for name in sorted(askers):
                answer, names_work = ask(world.clients[name], method, path, work)
                allowed = name in admitted and (name in readers or not names_work)
                leaked = work is world.private and name not in readers and SECRET in answer.text
                if is_refusal(answer) == allowed or leaked or answer.status_code >= 500:
                    faults.append(f"{method} {answer.url} as {name}: {answer.status_code} {answer.text[:99]}")
    assert not faults, "\n".join(faults)


def test_private_work_looks_the_same_as_missing_work(world):
    member, run = world.clients["member"], world.private.ids["run_id"]
    private, missing = (member.get(f"/api/v1/runs/{run_id}") for run_id in (run, 999))
    assert (private.status_code, private.text) == (404, missing.text.replace("999", str(run)))


def test_an_owner_made_viewer_still_reads_and_takes_sharing_back_but_changes_nothing_else(lab, world):
    owner, experiment = world.clients["owner"], f"/api/v1/experiments/{world.private.ids['experiment_id']}"
    person = f"/people/{owner.get('/api/v1/account').json()['id']}"
    link = owner.post(f"{experiment}/links", json={}).json()["id"]
    lab.call("PATCH", person, {"role": "viewer"})
    allowed = [
        owner.get(experiment),
        owner.get(f"{experiment}/links"),
        owner.delete(f"{experiment}/links/{link}"),
        owner.patch(experiment, json={"shared": False}),
        owner.patch(f"/api/v1/datasets/{world.private.ids['dataset_id']}", json={"shared": False}),
    ]
    refused = [
        owner.delete(experiment),
        owner.post(f"{experiment}/links", json={}),
        owner.patch(experiment, json={"shared": True}),
    ]
    lab.call("PATCH", person, {"role": "member"})
    assert [answer.text for answer in allowed if not answer.is_success] == []
    assert {answer.status_code for answer in refused} == {403}


def test_a_change_touches_only_what_it_names(lab):
    person = f"/people/{lab.person('leaver').get('/account').json()['id']}"
    lab.call("PATCH", person, {"disabled": True})
    assert lab.call("PATCH", person, {"queued_runs_quota": 5, "storage_quota_gb": None})["disabled"]
