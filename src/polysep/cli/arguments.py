"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file written by `fit`.")]
DataFile = Annotated[
    str,
    typer.Argument(metavar="DATA", help="A table, or example:digits, iris, wine or breast_cancer."),
]
Target = Annotated[str | None, typer.Option(help="The column to predict. Default: the last.")]
