"""`polysep fit`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from polysep.cli.arguments import DataFile, Target

if TYPE_CHECKING:
    from polysep.model import Model


def fit(
    data: DataFile,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    target: Target = None,
) -> None:
    """Learn a model from a table, and save it."""
    from polysep.cli.progress import progress

    with progress("loading (the first run compiles for a few seconds)"):
        from polysep import MaxMinClassifier
        from polysep.cli.reading import read_training

        X, y = read_training(data, target)
        model = MaxMinClassifier().fit(X, y).model_
        model = replace(model, source={"target": y.name})
        model.save(output)
    for heading, text in {**_report(model, len(y)), "Written": output}.items():
        print(f"{heading:10}{text}")


def _report(model: "Model", n_rows: int) -> dict[str, str]:
    from polysep.model import Ignored

    columns = model.encoding.columns
    left_out = [f"{c.name} ({c.reason})" for c in columns if isinstance(c, Ignored)]
    error = next((stage.validation_error for stage in model.path if stage.chosen), None)
    return {
        "Target": f"{model.source['target']} ({len(model.classes)} classes, {n_rows:,} rows)",
        "Columns": f"{len(columns) - len(left_out)} used"
        + (f"; left out: {', '.join(left_out)}" if left_out else ""),
        "Size": f"{model.n_planes:,} planes",
        "Accuracy": "too few rows to validate" if error is None else f"{1 - error:.1%} validated",
    }
