"""The `evoscope` command, except that one seed always kills its worker. Workers import this module too."""

import os
import signal

from evoscope.cli import main
from evoscope.worker.evolution import Evolution

POISON_SEED = 666_666
_load = Evolution.__init__


def _load_or_die(task, session, run):
    if run.seed == POISON_SEED:
        os.kill(os.getpid(), signal.SIGKILL)
    _load(task, session, run)


if __name__ in ("__main__", "__mp_main__"):
    Evolution.__init__ = _load_or_die
if __name__ == "__main__":
    main()
