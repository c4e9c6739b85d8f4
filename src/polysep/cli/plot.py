"""`polysep plot`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from polysep.cli.arguments import ModelFile, ScoringOptions, check_output, with_option_groups
from polysep.cli.startup import load_model

if TYPE_CHECKING:
    from polysep.model import Model

SIZE, DOTS_PER_INCH = (7.5, 5.0), 150


class Kind(StrEnum):
    CURVES = "curves"
    REGIONS = "regions"
    PATH = "path"
    CONTRIBUTIONS = "contributions"


@with_option_groups
def plot(
    model_file: ModelFile,
    output: Annotated[Path, typer.Option("--output", "-o", help="A .png, .svg or .pdf to write.")],
    data: Annotated[str | None, typer.Argument(metavar="[DATA]", help="Rows to draw.")] = None,
    kind: Annotated[
        Kind | None,
        typer.Option(
            help="What to draw. Default: curves if the model has them and neither --columns nor "
            "--row is given, and otherwise regions."
        ),
    ] = None,
    columns: Annotated[
        tuple[str, str] | None,
        typer.Option(
            metavar="X Y", help="The axes, or two curves. Default: the columns that weigh most."
        ),
    ] = None,
    row: Annotated[
        int | None, typer.Option(min=0, help="The row to explain, mark or slice through, from 0.")
    ] = None,
    *,
    file: ScoringOptions,
) -> None:
    """Draw the curves or the regions, the size-accuracy path, or one row's contributions."""
    if kind is Kind.CONTRIBUTIONS and row is None:
        raise ValueError("Contributions are those of one row: add --row N.")
    if row is not None and data is None:
        raise ValueError("--row needs a table to take the row from: add DATA.")
    check_output(output, model_file, data or model_file)
    model = load_model(model_file)
    try:
        from polysep import plot as pictures
    except ModuleNotFoundError as error:
        raise ValueError(str(error)) from None
    from matplotlib.figure import Figure

    from polysep.cli.reading import read_row
    from polysep.model.atomic import replacing
    from polysep.plot.panels import fitting_size
    from polysep.tables.spellings import Names

    if kind is None:
        wants_regions = columns is not None or row is not None
        kind = Kind.CURVES if model.encoding.curved and not wants_regions else Kind.REGIONS
    figure = Figure(SIZE, DOTS_PER_INCH, layout="constrained")
    at = None if data is None or row is None else read_row(model, data, file, row)
    if kind is Kind.PATH:
        pictures.path(model, ax=figure.add_subplot())
    elif kind is Kind.CONTRIBUTIONS:
        pictures.contributions(model, at, ax=figure.add_subplot())
    else:
        X, y = (None, None) if data is None else _sample(model, data, file)
        names = columns and [Names(model.encoding.names).require(c, "--columns") for c in columns]
        if kind is Kind.CURVES:
            pictures.curves(model, X, columns=names, at=at, figure=figure)
            figure.set_size_inches(fitting_size(len(figure.axes)))
        else:
            pictures.regions(model, X, y, columns=names, at=at, ax=figure.add_subplot())
    with replacing(output) as stream:
        figure.savefig(stream, format=output.suffix[1:] or "png")


def _sample(model: "Model", data: str, file: ScoringOptions) -> tuple[Any, Any]:
    """Every so-many-th row of a table of any length, with the labels if it has them."""
    import polars as pl

    from polysep.cli.reading import read_for
    from polysep.plot.maps import MAX_POINTS

    kept, stride = None, 1
    for batch in read_for(model, data, file, labels=True):
        picked = batch.gather_every(stride)
        kept = picked if kept is None else pl.concat([kept, picked], how="vertical_relaxed")
        while len(kept) > 2 * MAX_POINTS:
            kept, stride = kept.gather_every(2), 2 * stride
    target = model.source.get("target")
    if kept is None or target not in kept.columns:
        return kept, None
    return kept.drop(target), kept[target].to_numpy()
