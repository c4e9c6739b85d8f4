"""Flash size and time per row of the C export, beside forests exported by emlearn."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from benchmarks import datasets
from benchmarks.markdown import heading, row

CORTEX = "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -Os"
HOST = "cc -O2"
FORESTS = [(RandomForestClassifier, 10), (RandomForestClassifier, 100), (ExtraTreesClassifier, 200)]
INT16_REACH = 30_000  # emlearn's tables hold int16, so the columns are stretched over its range
PASSES = 10

# Prints each row's label, and then the microseconds per row of the fastest pass.
DRIVER = """
#include <stdio.h>
#include <time.h>
#include "model.c"
static CELL rows[ROWS][WIDTH];
static volatile int labels[ROWS];
int main(void) {
    double best = 1e9;
    if (fread(rows, sizeof rows, 1, stdin) != 1)
        return 1;
    for (int pass = 0; pass < PASSES; pass++) {
        clock_t start = clock();
        for (int row = 0; row < ROWS; row++)
            labels[row] = PREDICT(rows[row]);
        double taken = 1e6 * (clock() - start) / CLOCKS_PER_SEC / ROWS;
        best = taken < best ? taken : best;
    }
    for (int row = 0; row < ROWS; row++)
        printf("%d ", labels[row]);
    printf("%f", best);
}
"""


class Export(NamedTuple):
    title: str
    source: str
    rows: np.ndarray  # the test rows, as this export takes them
    flags: list[str]


def ours(X, y, held, max_planes: int) -> Iterator[Export]:
    from polysep import MaxMinClassifier, export

    model = MaxMinClassifier(max_planes=max_planes).fit(X, y).model_
    flags = ["-DCELL=double", "-DPREDICT(x)=model_predict(x)"]
    for kind in ("float32", "float64"):
        source = export.to_c(model, float32=kind == "float32")
        yield Export(f"polysep, {model.n_planes} planes, {kind}", source, held, flags)


def forests(X, y, held) -> Iterator[Export]:
    import emlearn

    stretch = INT16_REACH / np.abs(np.vstack([X, held])).max(axis=0)
    X, held = (np.round(rows * stretch).astype(np.int16) for rows in (X, held))
    flags = ["-DCELL=int16_t", "-DPREDICT(x)=model_predict(x,WIDTH)", f"-I{emlearn.includedir}"]
    for kind, n_trees in FORESTS:
        forest = kind(n_trees, random_state=0).fit(X, y)
        source = emlearn.convert(forest, method="loadable").save("model", include_proba=False)
        yield Export(f"emlearn, {kind.__name__}, {n_trees} trees", source, held, flags)


def sizes(export: Export, folder: Path) -> tuple[int, int]:
    """Bytes of flash (code and constants), and of the whole object file, on a Cortex-M4."""
    subprocess.run([*CORTEX.split(), *export.flags, "-c", "model.c"], cwd=folder, check=True)
    report = subprocess.check_output(["arm-none-eabi-size", "model.o"], cwd=folder, text=True)
    text, data = map(int, report.splitlines()[1].split()[:2])
    return text + data, (folder / "model.o").stat().st_size


def answers(export: Export, folder: Path) -> tuple[np.ndarray, float]:
    """The compiled export's label for each row, and its microseconds per row on this machine."""
    (folder / "main.c").write_text(DRIVER)
    n_rows, width = export.rows.shape
    shape = [f"-DROWS={n_rows}", f"-DWIDTH={width}", f"-DPASSES={PASSES}"]
    command = [*HOST.split(), *export.flags, *shape, "main.c", "-o", "main", "-lm"]
    subprocess.run(command, cwd=folder, check=True)
    *labels, time = subprocess.check_output(folder / "main", input=export.rows.tobytes()).split()
    return np.array(labels, int), float(time)


def run(
    folder: Path,
    name: Annotated[str, typer.Option(help="A set of numbers with no missing values.")] = "letter",
    max_planes: int = 16,
) -> None:
    """The C export's size on a Cortex-M4 and its time per row here, beside emlearn's forests."""
    data = datasets.read(folder, name)
    train, test = next(data.splits())
    X, y = data.X.to_numpy(float), np.unique(data.y, return_inverse=True)[1]
    given = X[train], y[train], X[test]
    heading("Export", "Test accuracy", "Flash, kB", "Object file, kB", "µs per row")
    for export in [*ours(*given, max_planes), *forests(*given)]:
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "model.c").write_text(export.source, "utf-8")
            flash, whole = sizes(export, Path(scratch))
            labels, time = answers(export, Path(scratch))
        accuracy = f"{np.mean(labels == y[test]):.2%}"
        row(export.title, accuracy, f"{flash / 1000:,.1f}", f"{whole / 1000:,.1f}", time)
