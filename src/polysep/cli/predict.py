"""`polysep predict`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from polysep.cli.arguments import DataFile, ModelFile


def predict(
    model_file: ModelFile,
    data: DataFile,
    proba: Annotated[bool, typer.Option("--proba", help="Add each class's probability.")] = False,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: print.")] = None,
) -> None:
    """Write a CSV with a `prediction` for each row of a table."""
    import polars as pl

    from polysep.cli.reading import read_for
    from polysep.model import load
    from polysep.model.atomic import replacing

    model = load(model_file)
    with replacing(output) if output else nullcontext(sys.stdout.buffer) as stream:
        for index, batch in enumerate(read_for(model, data)):
            answers = {"prediction": model.predict(batch)}
            if proba:
                names = (f"probability_{label}" for label in model.classes)
                answers.update(zip(names, model.predict_proba(batch).T, strict=True))
            pl.DataFrame(answers).write_csv(stream, include_header=index == 0)
