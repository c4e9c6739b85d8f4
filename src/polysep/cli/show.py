"""`polysep show`."""

from typing import Annotated

import typer

from polysep.cli.arguments import ModelFile
from polysep.cli.startup import load_model


def show(
    model_file: ModelFile,
    full: Annotated[bool, typer.Option("--full", help="Leave nothing out.")] = False,
    exact: Annotated[bool, typer.Option("--exact", help="Round no number.")] = False,
) -> None:
    """Print the model in the table's own units, as points tables or as inequalities."""
    model = load_model(model_file)
    from polysep.model.description import describe
    from polysep.model.formulas import DIGITS

    print(describe(model, full, None if exact else DIGITS))
