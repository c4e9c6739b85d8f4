"""Run the `polysep` command, in this process or in its own, and write small tables for it."""

import csv
import io
import subprocess
import sys
import warnings
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest import mock

import numpy as np

from polysep.cli.app import main

QUICK = ("--max-planes", "1", "--n-jobs", "1")


class Outcome(NamedTuple):
    out: str
    warnings: str
    error: str  # empty on success

    def rows(self):
        assert not self.error
        return list(csv.reader(io.StringIO(self.out)))


def run(*words):
    out, err, error = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO(), ""
    with (
        mock.patch.object(sys, "argv", ["polysep", *map(str, words)]),
        redirect_stdout(out),
        redirect_stderr(err),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("always", UserWarning)
        try:
            main()
        except SystemExit as end:
            error = str(end.code or "")
    out.flush()
    return Outcome(out.buffer.getvalue().decode(), err.getvalue(), error)


def spawn(*words, **options):
    return subprocess.run([sys.executable, *map(str, words)], capture_output=True, **options)


def sample_rows(n_rows=40):
    """A header and rows: a category, a date, a missing value, a fraction, a boolean, a label."""
    rng = np.random.default_rng(0)
    rows = [["city", "joined", "income", "rate", "member", "label"]]
    for index in range(n_rows):
        rate = round(rng.uniform(-3, 3), 2)
        rows.append(
            [
                ["Zürich", "São Paulo", "Oslo"][index % 3],
                f"2024-{rng.integers(1, 13):02}-{rng.integers(1, 29):02}",
                "" if index == 4 else str(rng.integers(1000, 90_000)),
                str(rate),
                "true" if rng.random() < 0.5 else "false",
                "good" if rate + (index % 3 == 0) > 0 else "bad",
            ]
        )
    return rows


def as_csv(rows, separator=",", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


def write(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
