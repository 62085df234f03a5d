"""DBOS holds exactly the tickets that are good, for the workers that can take them."""

import pytest
from sqlalchemy import func, select, table, update

from evoscope.queue import presence, tickets
from evoscope.storage.database import engine_of
from evoscope.storage.models import Job, Worker
from tests.support.servers import spec


def add_worker(lab, name, /, **plugins):
    with lab.database.begin() as session:
        presence.beat(session, name, timeout=600, ready=True)
        session.execute(update(Worker).where(Worker.id == name).values(plugins=plugins))


def enqueued(lab):
    """Each workflow's job and application version, once the queue is reconciled."""
    tickets.reconcile(engine := engine_of(lab.database), patience=-1)
    return sorted((w.input["args"][0], w.app_version) for w in tickets.queue_client(engine).list_workflows())


def test_waiting_tickets_are_not_issued_again_and_void_ones_go(lab):
    add_worker(lab, "busy")
    experiment, [run, _] = lab.launch(spec(seeds=[1, 2]))
    ticket = lab.next_ticket()
    assert enqueued(lab) == enqueued(lab) == [(run, tickets.application_version({}))]
    assert lab.next_ticket() == ticket

    for action in ("pause", "resume") * 3:
        lab.call("POST", f"/experiments/{experiment}/{action}")
    assert len(enqueued(lab)) == 1

    lab.call("DELETE", f"/experiments/{experiment}")
    lab.call("DELETE", f"/trash/experiments/{experiment}")
    with lab.database() as session:
        schema = None if session.get_bind().dialect.name == "sqlite" else "dbos"
        for name in ("workflow_status", "workflow_input", "operation_outputs"):
            assert session.scalar(select(func.count()).select_from(table(name, schema=schema))) == 0


def test_a_lost_ticket_is_enqueued_again(lab):
    add_worker(lab, "idle")
    lab.launch(spec())
    before, client = enqueued(lab), tickets.queue_client(engine_of(lab.database))
    for lose in (client.cancel_workflows, client.delete_workflows):
        lose([workflow.workflow_id for workflow in client.list_workflows()])
        assert enqueued(lab) == before
        assert [workflow.status for workflow in client.list_workflows()] == ["ENQUEUED"]


@pytest.mark.parametrize("database_url", [None])
def test_a_run_is_offered_only_to_workers_with_its_plugins_and_holds_up_no_other(lab):
    experiment, [needy] = lab.launch(spec())
    with lab.database.begin() as session:
        session.execute(update(Job).values(plugins={"lab": "new"}))
    add_worker(lab, "bare")
    _, [plain] = lab.launch(spec())
    bare, old, new = map(tickets.application_version, ({}, {"lab": "old"}, {"lab": "new"}))

    assert enqueued(lab) == [(plain, bare)]
    for path in (f"/runs/{needy}", f"/experiments/{experiment}"):
        assert lab.get(path)["notice"] == "Waiting for a worker that has the plug-in lab."
    assert "the plug-in lab" in lab.get("/server")["warnings"][0]

    add_worker(lab, "outdated", lab="old")
    assert enqueued(lab) == sorted([(needy, old), (plain, bare), (plain, old)])
    add_worker(lab, "current", lab="new")
    assert enqueued(lab) == sorted([(needy, new), (plain, bare), (plain, old), (plain, new)])
    assert lab.get(f"/runs/{needy}")["notice"] is None
