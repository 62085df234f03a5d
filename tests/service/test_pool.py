import os
import time

import pytest

from evoscope.base import pool
from evoscope.base.errors import Unavailable


def test_the_pool_outlives_a_crash_and_a_calculation_that_never_ends(monkeypatch):
    assert pool.run(os.getpid) != os.getpid()
    with pytest.raises(Unavailable, match="ended its process"):
        pool.run(os._exit, 1)

    with monkeypatch.context() as patch, pytest.raises(Unavailable, match="took more than"):
        patch.setattr(pool, "SECONDS_PER_CALL", 0.1)
        pool.run(time.sleep, 600)
    assert pool.run(abs, -2) == 2
