"""A progress bar for an experiment, in a terminal or a notebook."""

import time
from collections.abc import Callable
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from evoscope.base.wording import duration

POLL_SECONDS = 0.25


def wait_with_progress(
    read: Callable[[], dict[str, Any]], show: bool = True, timeout: float | None = None
) -> dict[str, Any]:
    """Call `read` until the experiment that it returns is neither queued nor running."""
    started = time.monotonic()
    # Names are users' text, not Rich markup.
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(
        *columns,
        TextColumn("{task.fields[note]}", markup=False),
        console=Console(stderr=True),
        disable=not show,
    ) as bar:
        task = bar.add_task("", total=1, note="")
        while True:
            experiment = read()
            note = f"{experiment['counts'].get('finished', 0)} of {experiment['runs']} finished"
            if experiment["seconds_left"] is not None:
                note += f", about {duration(experiment['seconds_left'])} left"
            elif experiment["state"] == "queued":
                note = experiment.get("notice") or "waiting for a worker"
            bar.update(task, description=experiment["name"], completed=experiment["progress"], note=note)
            if experiment["state"] not in ("queued", "running"):
                return experiment
            if timeout is not None and time.monotonic() > started + timeout:
                raise TimeoutError(f"Experiment {experiment['id']} is still {experiment['state']}.")
            time.sleep(POLL_SECONDS)
