"""`polysep evaluate`."""

import json
from typing import Annotated

import typer

from polysep.cli import parameters
from polysep.cli.arguments import ColumnOptions, ScoringOptions, with_option_groups
from polysep.cli.parameters import ModelKind
from polysep.cli.startup import load_model

FOLDS = 5


@with_option_groups
def evaluate(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="[MODEL] DATA",
            help="A table to cross-validate on; or a saved model, and a table to test it on.",
        ),
    ],
    model: ModelKind = "maxmin",
    folds: Annotated[int, typer.Option(min=2, help="Of the cross-validation.")] = FOLDS,
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
    *,
    columns: ColumnOptions,
    file: ScoringOptions,
) -> None:
    """Cross-validate on a table, or test a saved model on one. Takes the options of `fit`."""
    paths, values = parameters.split(words)
    if len(paths) == 1 and paths[0].endswith(".json"):
        raise ValueError("To test a saved model, name a table after it: evaluate MODEL DATA.")
    if len(paths) not in (1, 2):
        raise ValueError("evaluate takes DATA, or MODEL and DATA (put a glob in quotes).")
    trains = (model, folds) != ("maxmin", FOLDS) or columns.ignore or columns.type or columns.group
    if len(paths) == 1:
        from polysep.cli.validation import cross_validated

        estimator = parameters.configured(model, values)
        scores = cross_validated(paths[0], estimator, folds, columns, file)
    elif trains or values:
        raise ValueError("A saved model is tested as it is: leave out the options for training.")
    else:
        saved = load_model(paths[0])
        from polysep.cli.validation import tested

        scores = tested(saved, paths[1], columns, file)
    print(json.dumps(scores.summary()) if as_json else scores.report())
