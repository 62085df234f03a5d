import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from evoscope.base import pool
from evoscope.base.errors import Unavailable
from tests.support.servers import spec, wait_for


def test_the_pool_outlives_a_crash_and_a_calculation_that_never_ends(monkeypatch):
    assert pool.run(os.getpid) != os.getpid()
    with pytest.raises(Unavailable, match="ended its process"):
        pool.run(os._exit, 1)

    with monkeypatch.context() as patch, pytest.raises(Unavailable, match="took more than"):
        patch.setattr(pool, "SECONDS_PER_REQUEST", 0.1)
        pool.run(time.sleep, 600)
    assert pool.run(abs, -2) == 2


@pytest.mark.parametrize("database_url", [None])
def test_one_persons_heavy_calculations_hold_up_no_colleague(lab, monkeypatch):
    release = threading.Event()

    class InPlace:
        def call(self, request, function, arguments, keywords):
            if request.person == 1:
                release.wait(60)
            return None, function(*arguments, **keywords)

    monkeypatch.setattr(pool, "_helper", InPlace)
    monkeypatch.setattr(pool, "_idle", [])
    colleague, calls = lab.person("colleague"), pool.MAX_CALLS_OF_ONE
    with ThreadPoolExecutor(calls) as threads:
        heavy = [threads.submit(lab.api.post, "/experiments", json=spec()) for _ in range(calls)]
        wait_for(lambda: len(pool._turns.waiting) == calls - pool.USUAL_PROCESSES)
        statuses = [client.post("/experiments", json=spec()).status_code for client in (lab.api, colleague)]
        still_running = not any(call.done() for call in heavy)
        release.set()

    assert (statuses, still_running) == ([503, 201], True)
    assert {call.result().status_code for call in heavy} == {201}
