"""A live line that shows what training is doing, on a terminal only."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress(first: str) -> Iterator[Callable[[str], None]]:
    """Gives a function that names the current step; training's own notes appear beside it."""
    if not sys.stderr.isatty():
        yield lambda step: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    text = TextColumn("{task.description}  {task.fields[note]}", markup=False)
    columns = SpinnerColumn(), TimeElapsedColumn(), text
    with Progress(*columns, console=Console(stderr=True), transient=True) as display:
        task = display.add_task(first, total=None, note="")

        class Relay(logging.Handler):
            def emit(self, record: logging.LogRecord) -> None:
                display.update(task, note=record.getMessage())

        log, relay = logging.getLogger("polysep"), Relay()
        log.setLevel(logging.INFO)
        log.addHandler(relay)
        try:
            yield lambda step: display.update(task, description=step, note="")
        finally:
            log.removeHandler(relay)
