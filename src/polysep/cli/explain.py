"""`polysep explain`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from polysep.cli.arguments import DataFile, FileOptions, ModelFile, with_option_groups

if TYPE_CHECKING:
    from polysep.geometry import Counterfactual, Explanation
    from polysep.model import Model

MAX_LINES = 15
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
            metavar="COLUMN=LOW..HIGH", help="With --to: a range; either end may be empty."
        ),
    ] = None,
    whole: Annotated[bool, typer.Option("--whole", help="With --to: keep integers whole.")] = False,
    time_limit: Annotated[float | None, typer.Option(help="With --to: seconds to search.")] = None,
    *,
    file: FileOptions,
) -> None:
    """Say why one row gets its class, or what would give it another."""
    if to is None and (freeze or increase or decrease or bound or whole or time_limit):
        raise ValueError("Limits on the changes need a class to change to: add --to CLASS.")
    from polysep import geometry
    from polysep.cli.manner import label_texts
    from polysep.model import load

    model = load(model_file)
    given = read_row(model, data, file, row)
    lines = list(_why(geometry.explain(model, given), row, full))
    if to is not None:
        as_in_file = dict(zip(label_texts(model), model.classes.tolist(), strict=True))
        found = geometry.counterfactual(
            model,
            given,
            as_in_file.get(to, to),
            freeze=freeze or (),
            increase=increase or (),
            decrease=decrease or (),
            bounds=dict(map(_bound, bound or ())),
            whole=whole,
            time_limit=time_limit,
        )
        lines += ["", *_changes(found, to)]
    print("\n".join(lines))


def read_row(model: "Model", data: str, file: FileOptions, number: int) -> Any:
    """One row of a table, as a frame."""
    from polysep.cli.reading import read_for

    seen = 0
    for batch in read_for(model, data, file):
        if number < seen + len(batch):
            return batch[number - seen : number - seen + 1]
        seen += len(batch)
    raise ValueError(f"{data} has no row {number}: it has {seen:,}, counted from 0.")


def _bound(text: str) -> tuple[str, list[str | None]]:
    name, _, ends = text.rpartition("=")
    if not name or ends.count("..") != 1:
        raise ValueError(f"Write --bound as COLUMN=LOW..HIGH, not {text!r}.")
    return name, [end or None for end in ends.split("..")]


def _why(why: "Explanation", row: int, full: bool) -> Iterator[str]:
    from polysep.model.formulas import printable, rounded, wrapped

    yield f"Row        {row} (counting from 0); numbers are rounded"
    yield f"Class      {printable(why.label)}"
    yield f"Runner-up  {printable(why.runner_up)}, behind by {why.lead:.4g}"
    if why.radius is not None:
        yield f"Radius     {why.radius:.4g} spreads: no smaller change can alter the class"
    ranked = why.ranked()
    shown = ranked if full else ranked[:MAX_LINES]
    yield f"Region     {why.region}"
    yield wrapped(why.formula if shown == ranked else "(--full prints it)", "Face       ")
    table = [(printable(name), rounded(why.values[name]), share) for name, share in shown]
    if rest := ranked[len(shown) :]:
        table.append((f"({len(rest):,} more)", "", sum(share for _, share in rest)))
    table += [("(baseline)", "", why.baseline), ("(score)", "", why.score)]
    yield ""
    yield from _aligned(
        [("column", "value", "contribution"), *((a, b, f"{c:+.4f}") for a, b, c in table)]
    )


def _changes(found: "Counterfactual | None", target: str) -> Iterator[str]:
    from polysep.model.formulas import printable, rounded

    if found is None:
        yield f"No row within the limits gets class {printable(target)}."
    elif not found.changes:
        yield f"The row is in class {printable(target)} already."
    else:
        yield f"To get class {printable(target)}, at a distance of {found.distance:.4g} spreads:"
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
