"""A progress bar for jobs that last long enough to need one."""

import contextlib
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from manyfit._core import InvalidArgument

if TYPE_CHECKING:
    import rich.progress

Callback: TypeAlias = Callable[[float], object]
Progress: TypeAlias = bool | Callback

_QUIET_SECONDS = 0.5


class _Bar:
    def __init__(self) -> None:
        self._start = time.monotonic()
        self._display: rich.progress.Progress | None = None

    def __enter__(self) -> Callback:
        return self._show

    def __exit__(self, *_: object) -> None:
        if self._display:
            self._display.stop()

    def _show(self, done: float) -> None:
        if not self._display:
            if time.monotonic() - self._start < _QUIET_SECONDS:
                return
            from rich.console import Console
            from rich.progress import Progress

            self._display = Progress(
                console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
            )
            self._display.add_task("manyfit", total=1, completed=0)
            self._display.start()
        self._display.update(self._display.task_ids[0], completed=done, refresh=True)


def reporting(progress: Progress) -> contextlib.AbstractContextManager[Callback | None]:
    """The callback for one job: the caller's own, a bar if standard error is a terminal, or none."""
    if callable(progress):
        return contextlib.nullcontext(progress)
    if not isinstance(progress, bool):
        raise InvalidArgument(f"progress must be True, False or a function, not {progress!r}.")
    return _Bar() if progress and sys.stderr and sys.stderr.isatty() else contextlib.nullcontext()
