"""Files to frames, given a plain schema."""

from collections.abc import Collection
from pathlib import Path

import polars as pl

EXAMPLES = ("breast_cancer", "digits", "iris", "wine")


def read(source: str, text: Collection[str] = ()) -> pl.DataFrame:
    """A CSV file or `example:NAME`. The columns named in `text` are never read as numbers."""
    if source.startswith("example:"):
        return _example(source.removeprefix("example:"))
    try:
        overrides = dict.fromkeys(text, pl.String)
        return pl.read_csv(Path(source), infer_schema_length=None, schema_overrides=overrides)
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"{source} cannot be read: {str(error).splitlines()[0]}.") from None


def _example(name: str) -> pl.DataFrame:
    if name not in EXAMPLES:
        raise ValueError(f"There is no example {name!r}: try {', '.join(EXAMPLES)}.")
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")()
    frame = pl.DataFrame(bunch.data, schema=list(map(str, bunch.feature_names)), orient="row")
    return frame.with_columns(target=pl.Series(bunch.target_names[bunch.target]))
