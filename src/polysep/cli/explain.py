"""`polysep explain`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from polysep.cli.arguments import DataFile, ModelFile, ScoringOptions, with_option_groups
from polysep.cli.startup import load_model

if TYPE_CHECKING:
    from polysep.geometry import Counterfactual, Explanation

MAX_LINES = 15
MAX_FORMULA = 800  # characters; curves and categories can make a face of few columns pages long
RowNumber = Annotated[int, typer.Option("--row", min=0, help="Which row, counting from 0.")]


def _columns(help_text: str) -> Any:
    return typer.Option(metavar="COLUMN", help=f"With --to: {help_text} May be repeated.")


@with_option_groups
def explain(
    model_file: ModelFile,
    data: DataFile,
    row: RowNumber = 0,
    full: Annotated[bool, typer.Option("--full", help="List every contribution.")] = False,
    to: Annotated[
        str | None, typer.Option(metavar="CLASS", help="Find the least change that gives CLASS.")
    ] = None,
    freeze: Annotated[list[str] | None, _columns("keep a column as it is.")] = None,
    increase: Annotated[list[str] | None, _columns("a column may only rise.")] = None,
    decrease: Annotated[list[str] | None, _columns("a column may only fall.")] = None,
    bound: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=LOW..HIGH",
            help="With --to: a range, whose ends may be empty, or COLUMN=CATEGORY to allow one. "
            "May be repeated.",
        ),
    ] = None,
    whole: Annotated[
        bool, typer.Option("--whole", help="With --to: keep integers as integers.")
    ] = False,
    time_limit: Annotated[float | None, typer.Option(help="With --to: seconds to search.")] = None,
    *,
    file: ScoringOptions,
) -> None:
    """Say why one row gets its class, or what would give it another."""
    if to is None and (freeze or increase or decrease or bound or whole or time_limit):
        raise ValueError("Limits on the changes need a class to change to: add --to CLASS.")
    model = load_model(model_file)
    from polysep import geometry
    from polysep.cli.bounds import bounds_of
    from polysep.cli.read_options import class_named
    from polysep.cli.reading import read_row
    from polysep.tables.spellings import Names

    given = read_row(model, data, file, row)
    lines = list(_why(geometry.explain(model, given), row, full))
    if to is not None:
        names = Names(model.encoding.names)
        found = geometry.counterfactual(
            model,
            given,
            class_named(model, to),
            freeze=names.require_all(freeze or (), "--freeze"),
            increase=names.require_all(increase or (), "--increase"),
            decrease=names.require_all(decrease or (), "--decrease"),
            bounds=bounds_of(model, bound or []),
            whole=whole,
            time_limit=time_limit,
        )
        lines += ["", *_changes(found, to)]
    print("\n".join(lines))


def _why(why: "Explanation", row: int, full: bool) -> Iterator[str]:
    from polysep.model.wording import printable, rounded, wrapped

    yield f"Row        {row} (counting from 0); numbers are rounded"
    yield f"Class      {printable(why.label)}"
    yield f"Runner-up  {printable(why.runner_up)}, behind by {why.lead:.4g}"
    if why.radius is not None:
        yield (
            f"Radius     {why.radius:.4g} robust standard deviations: "
            "no smaller change can alter the class"
        )
    ranked = why.ranked()
    shown = ranked if full else ranked[:MAX_LINES]
    missed = "" if why.owner == why.label else ", which the row comes nearest to meeting"
    yield f"Region     {why.region} of class {printable(why.owner)}{missed}"
    yield from (f"             {condition}" for condition in why.box)
    short = shown == ranked and len(why.formula) <= MAX_FORMULA
    yield wrapped(why.formula if full or short else "(--full prints it)", "Face       ")
    table = [(printable(name), rounded(why.values[name]), share) for name, share in shown]
    if rest := ranked[len(shown) :]:
        table.append((f"({len(rest):,} more)", "", sum(share for _, share in rest)))
    table += [("(baseline)", "", why.baseline), ("(score)", "", why.score)]
    yield ""
    yield from _aligned(
        [("column", "value", "contribution"), *((a, b, f"{c:+.4f}") for a, b, c in table)]
    )


def _changes(found: "Counterfactual | None", target: str) -> Iterator[str]:
    from polysep.model.wording import printable, rounded

    if found is None:
        yield f"No row within the limits gets class {printable(target)}."
    elif not found.changes:
        yield f"The row is in class {printable(target)} already."
    else:
        yield (
            f"To get class {printable(target)}, "
            f"at a distance of {found.distance:.4g} robust standard deviations:"
        )
        # The new values lie just past the boundary, and rounding could take them back across.
        changes = [
            (printable(n), rounded(old), rounded(new, 15))
            for n, (old, new) in found.changes.items()
        ]
        yield from _aligned([("column", "from", "to"), *changes])
        if not found.proven:
            yield f"Time ran out: the least distance may be as low as {found.lower_bound:.4g}."


def _aligned(table: list[tuple[str, str, str]]) -> Iterator[str]:
    first, second, third = (max(map(len, column)) for column in zip(*table, strict=True))
    return (f"{a:{first}}  {b:>{second}}  {c:>{third}}" for a, b, c in table)
