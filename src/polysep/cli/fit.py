"""`polysep fit`."""

from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from polysep.cli import parameters
from polysep.cli.arguments import ColumnOptions, FileOptions, check_output, with_option_groups
from polysep.cli.cluster import Scheduler, cluster, shards
from polysep.cli.parameters import ListParameters, ModelKind
from polysep.cli.progress import progress

if TYPE_CHECKING:
    from polysep.cli.lesson import Lesson
    from polysep.cli.manner import Manner
    from polysep.model import Model

_NAMED = 5  # columns or classes that the report names before it counts the rest


@with_option_groups
def fit(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="DATA",
            help="A table, or a folder or glob of its parts; - for standard input; or "
            "example:digits, iris, wine or breast_cancer.",
        ),
    ] = None,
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
    files = shards(paths[0], scheduler)
    check_output(output, *paths, *files)
    with progress("loading (the first run compiles for a few seconds)") as show:
        from polysep.cli.lesson import read_lesson

        estimator = parameters.configured(model, values)
        show(f"reading {paths[0]}")
        with cluster(scheduler) if files else nullcontext():
            if files:
                from polysep.cli.shards import read_shards

                lesson = read_shards(files, columns, file)
            else:
                lesson = read_lesson(paths[0], columns, file)
            parameters.match_classes(estimator, lesson.labels)
            show("training")
            fitted = lesson.learn(estimator)
            fitted.save(output)
    for heading, text in {**_report(fitted, lesson, columns), "Written": str(output)}.items():
        if text:
            print(f"{heading:10}{text}")
    return None


def _report(model: "Model", lesson: "Lesson", options: ColumnOptions) -> dict[str, str]:
    from polysep.model import Categorical, Ignored
    from polysep.tables.source import listed, shown

    roles, manner = lesson.roles, lesson.manner
    used = [column for column in model.encoding.columns if not isinstance(column, Ignored)]
    kinds = Counter(
        "category" if isinstance(c, Categorical) else "date" if c.date else "number" for c in used
    )
    left_out = {"--ignore": list(roles.ignored)} if roles.ignored else {}
    for column in model.encoding.columns:
        if isinstance(column, Ignored):
            left_out.setdefault(column.reason, []).append(column.name)
    chosen = options.target or manner.format == "libsvm"
    error = next((stage.validation_error for stage in model.path if stage.chosen), None)
    surface = "quadric" if len(model.surfaces.products) else "plane"
    return {
        "Read": ", ".join([f"{len(lesson.y):,} rows", *_choices(manner)]),
        "Target": f"{shown(roles.target)}{'' if chosen else ' (the last column)'}, "
        f"{len(model.classes)} classes: {listed(model.source['labels'], _NAMED)}",
        "Weight": shown(roles.weight) if roles.weight else "",
        "Groups": shown(roles.group) if roles.group else "",
        "Columns": f"{len(used):,} used ("
        + ", ".join(f"{kind}: {count:,}" for kind, count in kinds.items())
        + ")",
        "Left out": "; ".join(
            f"{listed(names, _NAMED)} ({why})" for why, names in left_out.items()
        ),
        "Size": f"{model.n_planes:,} {surface}{'s' * (model.n_planes > 1)}",
        "Accuracy": "not validated" if error is None else f"{1 - error:.1%} validated",
    }


def _choices(manner: "Manner") -> list[str]:
    """The readings of the file that the user might not expect."""
    if manner.format == "libsvm":
        return [f"LIBSVM indices from {manner.index_base}"]
    choices = {
        "no header (columns are x0, x1, ...)": not manner.header,
        "decimal commas": manner.decimal == ",",
        f"{manner.dates} dates": manner.dates,
    }
    return [text for text, made in choices.items() if made]
