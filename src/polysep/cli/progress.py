"""A live line that shows what training is doing, on a terminal only."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text


@contextmanager
def progress(first: str) -> Iterator[None]:
    with Console(stderr=True).status(Text(first)) as status:

        class Relay(logging.Handler):
            def emit(self, record: logging.LogRecord) -> None:
                status.update(Text(record.getMessage()))

        log, relay = logging.getLogger("polysep"), Relay()
        log.setLevel(logging.INFO)
        log.addHandler(relay)
        try:
            yield
        finally:
            log.removeHandler(relay)
