"""`polysep fit`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from polysep.cli import parameters
from polysep.cli.arguments import (
    DATA_HELP,
    ColumnOptions,
    FileOptions,
    check_output,
    check_suffix,
    with_option_groups,
)
from polysep.cli.cluster import Scheduler, cluster
from polysep.cli.folders import parts_of
from polysep.cli.parameters import ListParameters, ModelKind
from polysep.cli.progress import progress


@with_option_groups
def fit(
    words: Annotated[list[str] | None, typer.Argument(metavar="DATA", help=DATA_HELP)] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The model file to write.  [required]")
    ] = None,
    model: ModelKind = "maxmin",
    list_parameters: ListParameters = False,
    scheduler: Scheduler = None,
    *,
    columns: ColumnOptions,
    file: FileOptions,
) -> None:
    """Learn a model from a table, and save it."""
    if list_parameters:
        return print(parameters.describe(model))
    paths, values = parameters.split(words or [])
    if len(paths) != 1 or output is None:
        if values:  # a mistyped option may have taken the table for its value
            parameters.configured(model, values)
        hint = " (put a glob in quotes)" if len(paths) > 1 else ""
        raise ValueError(
            f"fit takes one table and one output: polysep fit DATA -o model.json{hint}"
        )
    files = parts_of(paths[0], scheduler)
    check_output(output, *paths, *files)
    check_suffix(output, ".json", "fit")
    with progress("loading (the first run compiles for a few seconds)") as show:
        from polysep.cli.report import fit_report
        from polysep.cli.training_set import read_training_set

        estimator = parameters.configured(model, values)
        show(f"reading {paths[0]}")
        with cluster(scheduler) if files else nullcontext():
            if files:
                from polysep.cli.shards import read_shards

                training_set = read_shards(files, columns, file)
            else:
                training_set = read_training_set(paths[0], columns, file)
            parameters.match_classes(estimator, training_set.labels)
            show("training")
            fitted = training_set.learn(estimator)
            report = fit_report(fitted, training_set, columns, estimator.class_weight, len(files))
            fitted.save(output)
    for heading, text in {**report, "Written": str(output)}.items():
        if text:
            print(f"{heading:10}{text}")
    return None
