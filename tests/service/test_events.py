import json

from hypothesis import given, settings
from hypothesis import strategies as st

from evoscope.experiments.events import Cursor
from tests.support.servers import spec


def events_of(lines):
    fields = {}
    for line in lines:
        if line:
            name, _, value = line.partition(": ")
            fields[name] = value
            continue
        if "event" in fields:
            yield fields["event"], json.loads(fields["data"]), fields.get("id", "")
        fields = {}


def generations(events, run):
    whole = [
        data
        for name, data, _ in events
        if name == "series" and data["run_id"] == run and data["layer"] is None
    ]
    return [generation for data in whole for generation in data["series"]["generation"]]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 30), unique=True))
def test_a_cursor_remembers_complete_runs_in_few_characters(run_ids):
    cursor = Cursor(generations={99: 5})
    for run_id in run_ids:
        cursor.mark_complete(run_id)

    parsed = Cursor.parse(str(cursor))
    assert [run_id for run_id in range(100) if parsed.is_complete(run_id)] == sorted(run_ids)
    assert len(parsed.complete) == sum(run_id - 1 not in run_ids for run_id in run_ids)
    assert parsed.generations == {99: 5}


def test_a_finished_run_is_replayed_with_its_layers(shared_lab):
    _, [run] = shared_lab.complete(spec("alps", generations=22))
    events = list(events_of(shared_lab.api.get(f"/runs/{run}/events").iter_lines()))

    assert [(name, data.get("layer")) for name, data, _ in events] == [
        ("series", 0),
        ("series", 1),
        ("series", None),
        ("state", None),
    ]
    assert events[2][1]["series"] == shared_lab.get(f"/runs/{run}/series")
    assert events[3][1] == shared_lab.get(f"/runs/{run}")
    later = events_of(shared_lab.api.get(f"/runs/{run}/events?after=19").iter_lines())
    assert generations(later, run) == [20, 21, 22]


def test_a_live_stream_that_keeps_dropping_gives_each_generation_once(server):
    experiment, runs = server.launch(spec(seeds=[1, 2], generations=1500))
    received, last_id = [], ""
    while True:
        before = len(received)
        with server.api.stream(
            "GET", f"/experiments/{experiment}/events", headers={"Last-Event-ID": last_id}
        ) as stream:
            for event in events_of(stream.iter_lines()):
                received.append(event)
                last_id = event[2] or last_id
                if event[0] == "series":
                    break
        if len(received) == before:
            break

    for run in runs:
        assert generations(received, run) == list(range(1501))
    assert {
        data["id"] for name, data, _ in received if name == "state" and data["state"] == "finished"
    } == set(runs)


def test_more_viewers_than_connections_are_all_served(server):
    experiment, [run] = server.launch(spec(generations=10**9))
    streams = [
        server.api.send(server.api.build_request("GET", f"/runs/{run}/events"), stream=True)
        for _ in range(40)
    ]

    server.call("POST", f"/experiments/{experiment}/cancel")
    assert {list(events_of(stream.iter_lines()))[-1][1]["state"] for stream in streams} == {"cancelled"}
