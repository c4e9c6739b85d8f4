"""`polysep show`."""

from typing import Annotated

import typer

from polysep.cli.arguments import ModelFile
from polysep.cli.startup import load_model


def show(
    model_file: ModelFile,
    full: Annotated[bool, typer.Option("--full", help="Leave out no region and no term.")] = False,
    exact: Annotated[bool, typer.Option("--exact", help="Round no number.")] = False,
) -> None:
    """Print each class's regions as inequalities in the table's own units."""
    model = load_model(model_file)
    from polysep.model.description import describe
    from polysep.model.formulas import DIGITS

    print(describe(model, full, None if exact else DIGITS))
