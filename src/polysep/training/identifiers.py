"""Columns of numbers that only name the rows, and so give the class away if the rows are sorted.

The values alone cannot tell, since a time step counts up as an index does: the name must say it.
"""

import re
import warnings

import numpy as np

from polysep.model import Encoding, Numeric
from polysep.model.arrays import Floats
from polysep.training.rows import Rows

FEW_VALUES = 10  # below this, a new value in every row may be chance
NEARLY_ALL = 0.9
EARLIEST_YEAR, LATEST_YEAR = 1500, 2100
LONG_TIME = 10**7  # 20240131 and Unix times lie beyond, and few tables have so many rows
COUNTED = 10  # measurements a step apart repeat every third row or so: this is far rarer
FEW_RUNS = 3  # per class: rows in any natural order change class more often

_THINGS = (
    "row|record|case|serial|sample|subject|patient|customer|client|user|account|order|invoice|"
    "loan|employee|member|student|policy|ticket|transaction"
)
_ID = re.compile(
    r"#|no\.?|row|record|serial|nr|s[lr]?\.? ?no\.?|row ?(index|idx|names?)"
    rf"|({_THINGS}) ?(id|#|no\.?|nr|num|number|code number)"
    r"|(.* )?(id|uid|identifier)( ?#| no\.?| number)?"
)
_INDEX = re.compile(r"|unnamed: 0(\.\d+)?|(index )?level 0|index|idx")  # as programs save one
_PERHAPS_ID = re.compile(r".*(id|\bno\.?|nr|num|number|key|#)|id \w+")  # or lipid, or Mach number
_TIME = re.compile(
    r"\b(time|stamp|date|day|week|month|year|step|frame|period|epoch|cycle|tick)+s?"
    r"(id|nr|num|number|key)?\b"
)


def nearly_all_new(n_values: int, n_rows: int) -> bool:
    return n_values >= FEW_VALUES and n_values > NEARLY_ALL * n_rows


def has_id_name(name: str) -> bool:
    words = _words(name)
    named = any(pattern.fullmatch(words) for pattern in (_INDEX, _ID, _PERHAPS_ID))
    return named and not _TIME.search(words) and name != "NO"  # a gas


def is_id(name: str, values: Floats, n_rows: int) -> bool:
    """Whether a column that `has_id_name`, and these distinct values, only names its rows."""
    if len(values) < FEW_VALUES or (values != np.floor(values)).any():
        return False
    if _ID.fullmatch(_words(name)):
        return nearly_all_new(len(values), n_rows)
    if not _INDEX.fullmatch(_words(name)):
        return _counts(values, n_rows)
    restarts = values.min() in (0, 1) and len(values) > NEARLY_ALL * values.max()  # stacked tables
    return bool(restarts or (nearly_all_new(len(values), n_rows) and not _are_times(values)))


def warn_of_counters(encoding: Encoding, raw: Rows) -> None:
    """Name each column of a frame that counts the rows, if the classes lie along it in few runs."""
    for index, column in encoding.used.items() if encoding.named else ():
        if not isinstance(column, Numeric) or not column.whole or column.date:
            continue
        if column.high - column.low < NEARLY_ALL * len(raw):  # which spares most columns the sort
            continue
        filled = np.flatnonzero(~np.isnan(raw.X[:, index]))
        values, firsts = np.unique(raw.X[filled, index], return_index=True)
        labels = raw.labels[filled[firsts]]
        runs = 1 + int(np.count_nonzero(np.diff(labels)))
        few = min(FEW_RUNS * len(np.unique(labels)), len(labels) / FEW_VALUES)
        if 1 < runs <= few and _counts(values, len(filled)):
            warnings.warn(
                f"Column {column.name!r} counts the rows, and the classes lie along it in {runs} "
                "runs: if it is an ID, it gives the class away, so leave it out.",
                stacklevel=4,
            )


def _counts(values: Floats, n_rows: int) -> bool:
    """Whether distinct values lie so close that measurements would have repeated far more often."""
    steps = np.diff(np.sort(values))
    return bool(n_rows * steps.min() >= COUNTED * (2 + n_rows - len(values)) * np.median(steps))


def _are_times(values: Floats) -> bool:
    """Years, months such as 202401, days such as 20240131, or Unix times."""
    low, high = float(values.min()), float(values.max())
    if LATEST_YEAR < low < LONG_TIME and (values % 100 <= 12).all():
        low, high = low // 100, high // 100
    return EARLIEST_YEAR <= low <= high <= LATEST_YEAR or low >= LONG_TIME


def _words(name: str) -> str:
    """userId, user_id and User.ID are all "user id"."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\s_-]+|\.(?=[A-Za-z])", " ", name).strip().lower()
