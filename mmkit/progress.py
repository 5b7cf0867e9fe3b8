"""Progress reports from slow work to its caller. A callback that raises cancels the work."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from mmkit.i18n import Message, msg


@dataclass(frozen=True)
class Step:
    stage: Message
    done: float = 0
    total: float | None = None  # None where the work cannot know it
    unit: Literal["bytes", "items", "seconds", "share"] = "items"
    detail: Any = None  # JSON for a live view, such as the points of a plot so far


Progress = Callable[[Step], None]


def silent(step: Step) -> None:
    """The progress callback of a caller that does not watch."""


class Clock:
    """Describes a step, as in "3 of 10 MB, 0:12 left". The time left is estimated from the stage's pace so far."""

    def __init__(self) -> None:
        self._first: Step | None = None
        self._started_at = 0.0

    def describe(self, step: Step) -> Message | None:
        first, now = self._first, time.monotonic()
        if (
            first is None
            or (first.stage.key, first.total) != (step.stage.key, step.total)
            or step.done < first.done
        ):
            first = self._first = step
            self._started_at = now
        if not step.total:
            return None
        if step.unit == "bytes":
            amount = msg("progress.megabytes", done=step.done / 1e6, total=step.total / 1e6)
        elif step.unit == "share":
            amount = msg("progress.share", share=step.done / step.total)
        else:
            amount = msg(f"progress.{step.unit}", done=step.done, total=step.total)
        if step.done <= first.done:
            return amount
        left = (now - self._started_at) * max(step.total - step.done, 0) / (step.done - first.done)
        minutes, seconds = divmod(round(left), 60)
        return msg("progress.time_left", amount=amount, minutes=minutes, seconds=seconds)
