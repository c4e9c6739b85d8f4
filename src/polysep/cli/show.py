"""`polysep show`."""

from typing import Annotated

import typer

from polysep.cli.arguments import ModelFile


def show(
    model_file: ModelFile,
    full: Annotated[bool, typer.Option("--full", help="Leave out no region and no term.")] = False,
    exact: Annotated[bool, typer.Option("--exact", help="Round no number.")] = False,
) -> None:
    """Print each class's regions as inequalities in the table's own units."""
    from polysep.model import load
    from polysep.model.description import describe
    from polysep.model.formulas import DIGITS

    print(describe(load(model_file), full, None if exact else DIGITS))
