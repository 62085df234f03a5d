"""Measuring the outputs in a tracked run's outbox, and delivering its reports once and in order.

A file is deleted only after it was accepted, and the server ignores what it already has. So a courier may be
killed at any moment, and two may work on one outbox.
"""

import json
import os
import shutil
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from pathlib import Path

import numpy as np

from evoscope.cli.destinations import Destination, destination_of
from evoscope.client import EvoscopeError, Unreachable
from evoscope.client.outbox import Outbox, write
from evoscope.client.reports import MAX_BYTES, Measured, snapshot_due
from evoscope_engine.reported.behaviour import behaviour_of

POLL_SECONDS = 0.05
RETRY_SECONDS = 2
GIVE_UP_SECONDS = 7 * 24 * 3600
# Any generation may turn out to be the last, which is kept whole. One that is followed this soon is not.
LAST_AFTER_SECONDS = 1
# Reports sent before new outputs, which are far larger, are measured.
BATCH = 50


class Courier:
    def __init__(self, outbox: Outbox, tell: Callable[[str], object]) -> None:
        self.outbox, self.tell = outbox, tell
        self.run_id: int | None = None
        opening = json.loads(outbox.opening.read_bytes())
        self.y, self.train_rows = np.array(opening["y"]), opening["train_rows"]

    @cached_property
    def destination(self) -> Destination:
        return destination_of(self.outbox.url)

    def measure(self, script_ended: bool) -> None:
        """Replace outputs by what they say."""
        waiting = sorted(self.outbox.folder.glob("*.npy"))
        for outputs in waiting:
            newest = outputs == waiting[-1]
            with suppress(FileNotFoundError):
                # The report is written after its outputs, so without it they are incomplete.
                age = time.time() - outputs.with_suffix(".report").stat().st_mtime
                if newest and not script_ended and 0 <= age < LAST_AFTER_SECONDS:
                    return
                whole = newest or snapshot_due(int(outputs.stem))
                behaviour = behaviour_of(np.load(outputs, mmap_mode="r"), self.y, self.train_rows, whole)
                write(outputs.with_suffix(".measured"), Measured.of(behaviour).model_dump_json().encode())
                outputs.unlink()

    def send_some(self) -> bool:
        """Send the next files, and say whether there were any."""
        if self.run_id is None:
            self.run_id = self.destination.open(self.outbox.opening.read_bytes())
            return True
        # The ending is written last, so it has to be looked for first.
        ended, reports = self.outbox.ending.exists(), self.outbox.reports()
        ready = list(takewhile(lambda report: not report.with_suffix(".npy").exists(), reports[:BATCH]))
        for report in ready:
            self._send(self.run_id, report)
        if ended and not reports:
            self.destination.finish(self.run_id, self.outbox.ending.read_bytes())
            shutil.rmtree(self.outbox.folder, ignore_errors=True)
        return bool(ready)

    def _send(self, run_id: int, report: Path) -> None:
        measured = report.with_suffix(".measured")
        with suppress(FileNotFoundError):
            summary = measured.read_bytes() if measured.exists() else b"null"
            body = b'{"measured":%b,%b' % (summary, report.read_bytes()[1:])
            try:
                self.destination.report(run_id, body)
            except EvoscopeError as error:
                # A proxy's limit can be raised, so only our own makes a report hopeless.
                if error.status == 422 or (error.status == 413 and len(body) > MAX_BYTES):
                    self.tell(f"Generation {int(report.stem)} was refused, and is left out. {error}")
                elif error.status != 409 or not self.destination.has_ended(run_id):
                    raise
            report.unlink()
            measured.unlink()


def deliver_once(outbox: Outbox, tell: Callable[[str], object]) -> bool:
    """Send what waits, and say whether it all arrived. A run that has no ending yet stays open."""
    try:
        courier = Courier(outbox, tell)
        courier.measure(script_ended=True)
        while courier.send_some():
            pass
    except EvoscopeError as error:
        tell(f"{outbox.folder}: {error}")
        return False
    except FileNotFoundError:
        tell(f"{outbox.folder}: another courier has just delivered it.")
    return True


def accompany(outbox: Outbox) -> None:
    """Serve a script, which holds our standard input open while it lives and reads our output."""
    script = threading.Thread(target=os.read, args=(sys.stdin.fileno(), 1), daemon=True)
    script.start()
    said: tuple[int | None, bool] = None, False

    def say(trouble: str = "", held_up: bool = False) -> None:
        nonlocal said
        if (courier.run_id, held_up) != said or (trouble and not held_up):
            said = courier.run_id, held_up
            news = {"id": courier.run_id, "held_up": held_up, "trouble": trouble}
            with suppress(OSError):
                os.write(sys.stdout.fileno(), json.dumps(news).encode() + b"\n")

    courier = Courier(outbox, say)
    retry_at = succeeded = time.monotonic()
    while outbox.opening.exists():
        ended = not script.is_alive() or outbox.ending.exists()
        courier.measure(ended)
        sent = False
        if time.monotonic() >= retry_at:
            try:
                sent, succeeded = courier.send_some(), time.monotonic()
                say()
            except EvoscopeError as error:
                say(f"{error} The run goes on, and its generations wait on disk.", held_up=True)
                retry_at = time.monotonic() + RETRY_SECONDS
                if ended and (not isinstance(error, Unreachable) or retry_at > succeeded + GIVE_UP_SECONDS):
                    return
            else:
                if ended and not sent:
                    # A script that was killed wrote no ending. Its run is then shown as lost.
                    shutil.rmtree(outbox.folder, ignore_errors=True)
        if not sent:
            time.sleep(max(POLL_SECONDS, (retry_at - time.monotonic()) / 2))
