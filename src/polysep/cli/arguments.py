"""Arguments that several commands take."""

import dataclasses
import functools
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file written by `fit`.")]
_EXPORTS = (".c", ".h", ".cpp", ".onnx", ".sql", ".lp")
_DATA = (
    *(".csv", ".tsv", ".data", ".xlsx", ".xls", ".ods", ".parquet", ".arff", ".libsvm", ".svm"),
    *(".json", ".gz", ".bz2", ".xz", ".zip"),
)
DATA_HELP = (
    "A table, or a folder or glob of its parts; - for standard input; or example:digits, iris, "
    "wine or breast_cancer."
)
DataFile = Annotated[str, typer.Argument(metavar="DATA", help=DATA_HELP)]


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=False)


@dataclasses.dataclass(frozen=True)
class ColumnOptions:
    """The part that each column plays in training."""

    target: Annotated[str | None, _option("COLUMN", "What to predict. Default: the last.")] = None
    ignore: Annotated[list[str] | None, _option("COLUMNS", "Leave these out.")] = None
    type: Annotated[
        list[str] | None, _option("COLUMNS=KIND", "Read as number, category, date or boolean.")
    ] = None
    weight: Annotated[str | None, _option("COLUMN", "Each row's weight.")] = None
    group: Annotated[
        str | None, _option("COLUMN", "Rows of one group never straddle a validation split.")
    ] = None
    drop_unlabelled: Annotated[
        bool, typer.Option("--drop-unlabelled", help="Leave out rows whose target is missing.")
    ] = False


@dataclasses.dataclass(frozen=True)
class FileOptions:
    """What settles a file that can be read in more than one way."""

    header: Annotated[
        bool | None, typer.Option(help="Whether the first row names the columns.")
    ] = None
    separator: Annotated[str | None, _option("CHAR", "One character, tab or space.")] = None
    decimal: Annotated[Literal["point", "comma"] | None, typer.Option(help="The decimal mark.")] = (
        None
    )
    dates: Annotated[
        Literal["day-first", "month-first"] | None, typer.Option(help="How to read 01/02/2024.")
    ] = None
    gap: Annotated[list[str] | None, _option("TEXT", "Take this as a missing value too.")] = None
    not_gap: Annotated[list[str] | None, _option("TEXT", "Take this, such as NA, as text.")] = None
    skip: Annotated[list[str] | None, _option("LINES", "Pass over lines, such as 1-3,40.")] = None
    encoding: Annotated[str | None, _option("NAME", "Of the text. Default: UTF-8.")] = None
    sheet: Annotated[str | None, _option("NAME", "Of a workbook. Default: the first.")] = None
    format: Annotated[
        Literal["csv", "libsvm", "arff"] | None, typer.Option(help="Default: by the content.")
    ] = None
    index_base: Annotated[
        int | None, typer.Option(min=0, max=1, metavar="0|1", help="LIBSVM's first index.")
    ] = None


@dataclasses.dataclass(frozen=True)
class ScoringOptions(FileOptions):
    """For a file that is given to a model."""

    extrapolate: Annotated[
        bool, typer.Option("--extrapolate", help="Accept a column far outside its training range.")
    ] = False


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter as options, and gather them again."""
    parameters = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {
        p.name: p.annotation for p in parameters if dataclasses.is_dataclass(p.annotation)
    }
    flattened = [p for p in parameters if p.name not in groups] + [
        inspect.Parameter(
            f.name, inspect.Parameter.KEYWORD_ONLY, default=f.default, annotation=f.type
        )
        for group in groups.values()
        for f in dataclasses.fields(group)
    ]

    @functools.wraps(command)
    def gathered(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(*(given.pop(field.name) for field in dataclasses.fields(group)))
        command(**given)

    gathered.__signature__ = inspect.Signature(flattened)  # type: ignore[attr-defined]
    gathered.__annotations__ = {p.name: p.annotation for p in flattened}
    return gathered


def check_suffix(output: Path, own: str, command: str) -> None:
    """Refuse a name that promises another format than `own`: it may be that of a file to keep."""
    if (suffix := output.suffix.lower()) != own and suffix in _EXPORTS + _DATA:
        hint = " To get code from a model, use `polysep export`." * (suffix in _EXPORTS)
        writes = f"{command} writes {own[1:].upper()}"
        raise ValueError(f"{writes}, which {output} would belie: end it in {own}.{hint}")


def check_output(output: Path, *inputs: str | Path) -> None:
    """Refuse, before any work is done, a file that cannot be written or that is being read."""
    if output.is_file() and any(os.path.exists(path) and output.samefile(path) for path in inputs):
        raise ValueError(f"{output} is also an input, and would be lost: choose another --output.")
    if output.is_dir() or not (output.exists() or os.access(output.parent, os.W_OK)):
        raise ValueError(f"{output} cannot be written: name a file in a writable folder.")
