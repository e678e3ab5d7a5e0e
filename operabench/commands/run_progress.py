"""Shows a run in the terminal: each stage's messages, and the overall progress."""

import logging
import time
from collections.abc import Iterable, Mapping
from datetime import timedelta

import dagster as dg
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from dagster_project.stages import STARTED


def follow_run(
    events: Iterable[dg.EventLogEntry | None], stages: Mapping[str, str], costs: Mapping[str, float]
) -> list[str]:
    """Prints the events until the run ends, and returns the messages of its failures.

    `stages` names the stage of each Dagster step, and `costs` gives each stage's expected seconds.
    """
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    clock, failures, succeeded = _Clock(costs), [], False
    columns = BarColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=1)
        for entry in events:
            stage, event = stages.get((entry and entry.step_key) or "", ""), entry and entry.dagster_event
            if entry and not event and entry.user_message == STARTED:
                clock.start(stage)
                console.print(f"[{len(clock.started)}/{len(costs)}] {stage}")
            elif entry and not event and stage and entry.level == logging.INFO:
                console.print(f"  {stage}: {entry.user_message}")
            elif event and event.is_step_success and stage not in clock.finished:
                if (seconds := clock.finish(stage)) is not None:
                    console.print(f"  {stage}: done in {seconds:.0f} s ({clock})")
            elif event and event.is_step_up_for_retry:
                console.print(f"  {stage}: it crashed, and is tried once more")
            elif event and event.is_step_failure:
                console.print(f"  {stage}: failed; stages that do not need it go on")
                clock.finish(stage)
                failure = event.step_failure_data
                failures.append(getattr(failure.user_failure_data, "description", None) or failure.error_display_string)
            succeeded |= bool(event and event.is_job_success)
            bar.update(task, completed=clock.share_done(), description=f"{clock}: {', '.join(clock.running())}")
    return [] if succeeded else failures or ["The run stopped early. `operabench ui` shows its log."]


class _Clock:
    """Estimates the time left from the share of the expected work that is done."""

    def __init__(self, costs: Mapping[str, float]) -> None:
        self._costs, self._began = dict(costs), time.monotonic()
        self.started: dict[str, float] = {}
        self.finished: set[str] = set()

    def start(self, stage: str) -> None:
        self.started[stage] = time.monotonic()

    def finish(self, stage: str) -> float | None:
        """Returns how long the stage took, or None if it turned out to be up to date."""
        self.finished.add(stage)
        if stage not in self.started:
            self._costs[stage] = 0
            return None
        return time.monotonic() - self.started[stage]

    def running(self) -> list[str]:
        return [stage for stage in self.started if stage not in self.finished]

    def share_done(self) -> float:
        total = sum(self._costs.values())
        return sum(self._costs.get(stage, 0) for stage in self.finished) / total if total else 1

    def __str__(self) -> str:
        share = self.share_done()
        left = timedelta(seconds=round((time.monotonic() - self._began) * (1 - share) / share)) if share else None
        return f"{share:.0%} of the run" + (f", about {left} left" if left else "")
