"""`polysep export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from polysep.cli.arguments import ModelFile, ScoringOptions, check_output, with_option_groups
from polysep.cli.startup import load_model

if TYPE_CHECKING:
    from polysep.model import Model

# The options that each extension takes, and those of them that it needs.
TAKES = {
    ".c": {"float32", "data", "scores", "proba"},
    ".onnx": {"scores", "proba"},
    ".sql": {"dialect", "table", "schema", "keep", "scores", "proba"},
    ".lp": {"to"},
}
NEEDS = {".sql": ["dialect", "table"], ".lp": ["to"]}
Text = str | None


@with_option_groups
def export(
    model_file: ModelFile,
    output: Annotated[Path, Option("--output", "-o", help="A .c, .onnx, .sql or .lp file.")],
    scores: Annotated[bool, Option("--scores", help="Add each class's score.")] = False,
    proba: Annotated[bool, Option("--proba", help="Add each class's probability.")] = False,
    float32: Annotated[bool, Option("--float32", help="C: work in float32, for chips.")] = False,
    data: Annotated[Text, Option(help="C: count this table's rows that --float32 changes.")] = None,
    dialect: Annotated[Text, Option(help="SQL: sqlite, duckdb or postgresql.")] = None,
    table: Annotated[Text, Option(metavar="NAME", help="SQL: the table or view to read.")] = None,
    schema: Annotated[Text, Option(metavar="NAME", help="SQL: the table's schema.")] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="SQL: pass a column through. Repeatable.")
    ] = None,
    to: Annotated[Text, Option(metavar="CLASS", help="LP: the class to describe.")] = None,
    *,
    file: ScoringOptions,
) -> None:
    """Write a model as C, ONNX or SQL, or one class as an LP file. The extension picks which."""
    given: dict[str, Any] = {"scores": scores, "proba": proba, "float32": float32, "data": data}
    given |= {"dialect": dialect, "table": table, "schema": schema, "keep": keep, "to": to}
    options = {name: value for name, value in given.items() if value not in (None, False)}
    _check(output.suffix.lower(), options)
    check_output(output, model_file, *([data] if data else []))
    model = load_model(model_file)
    from polysep.model.atomic import replacing

    content = _content(model, output, options)
    changes = _changes(model, data, file) if data else None
    with replacing(output) as stream:
        stream.write(content)
    print(f"{'Written':10}{output} ({len(content):,} bytes)")
    if changes:
        print(f"{'Float32':10}{changes}")


def _check(extension: str, options: dict[str, Any]) -> None:
    if extension not in TAKES:
        raise ValueError(f"The output's extension picks the target: use {', '.join(TAKES)}.")
    if foreign := sorted(options.keys() - TAKES[extension]):
        raise ValueError(f"--{foreign[0]} does not apply to a {extension} file: leave it out.")
    if missing := [f"--{name}" for name in NEEDS.get(extension, []) if name not in options]:
        raise ValueError(f"A {extension} file needs {' and '.join(missing)}: see --help.")
    if "data" in options and "float32" not in options:
        raise ValueError("--data counts the rows that float32 changes: add --float32.")


def _content(model: "Model", output: Path, options: dict[str, Any]) -> bytes:
    from polysep.export import to_c, to_onnx, to_sql

    match output.suffix.lower():
        case ".c":
            text = to_c(model, output.stem, float32="float32" in options, proba="proba" in options)
        case ".onnx":
            return to_onnx(model, scores="scores" in options)
        case ".sql":
            text = to_sql(model, **options)
        case _:
            from polysep.cli.read_options import class_named
            from polysep.geometry import lp_text

            text = lp_text(model, class_named(model, options["to"]))
    return text.encode()


def _changes(model: "Model", data: str, file: ScoringOptions) -> str:
    from polysep.cli.reading import read_for
    from polysep.export import float32_changes

    batches = [float32_changes(model, batch) for batch in read_for(model, data, file)]
    changed = sum(batch.sum() for batch in batches)
    return f"changes the label of {changed:,} of {sum(map(len, batches)):,} rows"
