"""How reading and `polysep predict` grow with a file's rows. Peak memory needs Linux."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.markdown import heading, row
from polysep import MaxMinClassifier
from polysep.cli.arguments import ColumnOptions, FileOptions
from polysep.cli.training_set import read_training_set

# The child reports for itself: the peak that its parent is told includes the parent's own.
MEASURED = """
import atexit, re
from polysep.cli.app import main
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
main()
"""
SMALL = 2_000


def run(rows: int = 200_000) -> None:
    """Time 2,000 rows, ROWS and ten times ROWS of 15 numbers, a category and a label."""
    heading("Format", "Rows", "Read for `fit`, s", "`predict`, s", "`predict`, peak MB")
    with tempfile.TemporaryDirectory() as name:
        model, data, out = (Path(name, part) for part in ("model.json", "data", "out.csv"))
        sample = _table(SMALL)
        MaxMinClassifier(max_planes=8).fit(sample.drop("y"), sample["y"]).model_.save(model)
        cases = [("CSV", SMALL), *((f, n) for f in ("CSV", "Parquet") for n in (rows, 10 * rows))]
        for format_, size in cases:
            getattr(_table(size), f"write_{format_.lower()}")(data)
            reading = _timed(read_training_set, str(data), ColumnOptions(), FileOptions())[0]
            seconds, peak = _timed(_command, "predict", model, data, "-o", out)
            row(format_, f"{size:,}", reading, seconds, round(peak))
    print(f"\n`polysep --help` takes {_timed(_command, '--help')[0]:.2f} s.")


def _table(n_rows):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(n_rows, 15)).round(4)
    return pl.DataFrame(numbers).with_columns(
        shade=pl.Series(["light", "mid", "dark"]).gather(rng.integers(3, size=n_rows)),
        y=pl.Series(["in", "out"]).gather((np.abs(numbers[:, :3]).max(axis=1) > 1.2) * 1),
    )


def _command(*words):
    """Run polysep, and give its peak memory in MB."""
    done = subprocess.run([sys.executable, "-c", MEASURED, *words], capture_output=True, check=True)
    return int(done.stdout.split()[-1]) / 1024


def _timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result
