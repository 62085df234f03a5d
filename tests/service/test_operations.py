import json
import logging

from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import text, update

from evoscope.base.logs import JsonFormatter
from evoscope.queue import presence
from evoscope.storage.models import Job, Role, State, Worker
from tests.support.servers import spec


def samples(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(s.name, *map(s.labels.get, sorted(s.labels))): s.value for f in families for s in f.samples}


def test_the_server_page_shows_workers_queue_and_storage_but_no_names_of_work(lab):
    member, viewer = lab.person("member"), lab.person("viewer", Role.VIEWER)
    first, second = (
        member.post("/experiments", json=spec(seeds=seeds) | {"name": "Confidential"}).json()["id"]
        for seeds in ([1, 2, 3], [4])
    )
    member.delete(f"/experiments/{second}")
    server = viewer.get("/server").json()
    [usage] = [each for each in server["owners"] if each["owner"] == "member"]
    assert server["warnings"] == ["No worker is alive, with 3 jobs waiting."]
    assert "Nothing is lost" in lab.pages.get("/server").text
    assert (usage["jobs"]["queued"], usage["jobs"]["paused"], usage["storage_quota_gb"]) == (3, 0, 50)
    assert (
        usage["stored_bytes"] / 2
        == usage["trashed_bytes"]
        == member.get("/trash").json()["items"][0]["stored_bytes"]
    )

    with lab.database.begin() as session:
        for worker, seconds in (("old", 600), ("new", 600), ("dead", -1)):
            presence.beat(session, worker, seconds, ready=True)
        session.execute(update(Worker).where(Worker.id == "old").values(engine_version="0", host="attic"))
        session.execute(update(Job).where(Job.id == 1).values(state=State.RUNNING, worker_id="new"))
    member.delete(f"/trash/experiments/{second}")
    server, page = viewer.get("/server").json(), lab.pages.get("/server").text
    assert {(w["activity"], w["working_for"]) for w in server["workers"]} == {
        ("busy", "member"),
        ("idle", None),
    }
    assert server["stored_bytes"] == usage["stored_bytes"] / 2
    assert "workers on attic have another" in page
    assert "Confidential" not in page + json.dumps(server) and f"/experiments/{first}" not in page

    measured = samples(lab.pages)
    assert measured["evoscope_jobs", "queued"] == 2
    assert measured["evoscope_workers", "busy"] == measured["evoscope_mismatched_workers",] == 1


def test_requests_cannot_add_label_values(shared_lab):
    def wander(numbers):
        for n in numbers:
            shared_lab.api.get(f"/runs/{n}")
            shared_lab.pages.get(f"/static/{n}.js")
            shared_lab.pages.request(f"VERB{n}", f"/nowhere/{n}")
        return samples(shared_lab.pages)

    samples(shared_lab.pages)
    before, after = wander([1]), wander([2, 3])
    assert before.keys() == after.keys()
    assert after["evoscope_http_requests_total", "GET", "read_run", "404"] == 3


def test_the_access_log_names_the_account_and_no_secret(shared_lab, caplog):
    with caplog.at_level(logging.INFO, "evoscope.access"):
        link = shared_lab.call("POST", "/invitations", {})
        shared_lab.pages.get(link["url"])
    lines = [JsonFormatter().format(record) for record in caplog.records if record.name == "evoscope.access"]
    assert [(json.loads(line)["path"], json.loads(line)["user"]) for line in lines] == [
        ("/api/v1/invitations", 1),
        ("/join", None),
    ]
    assert link["secret"] not in "".join(lines)


def test_a_process_left_behind_by_an_upgrade_is_alive_but_not_ready(lab):
    probe = lab.client(prefix="")
    assert probe.get("/readyz").json() == {"status": "ready"}
    with lab.database.begin() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    assert [probe.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
