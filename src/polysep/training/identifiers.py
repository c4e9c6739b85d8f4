"""Columns of numbers that only name the rows, and so give the class away if the rows are sorted.

The values alone cannot tell, since a time step counts up as an index does: the name must say it.
"""

import re

import numpy as np

from polysep.model.kernels import Floats

FEW_VALUES = 10  # below this, a new value in every row may be chance
NEARLY_ALL = 0.9
EARLIEST_YEAR = 1500

_THINGS = "row|record|case|serial|sample|subject|patient|customer|client|user|account|order|invoice"
_ID = re.compile(
    r"#|row|record|serial|nr|s[lr]?\.? ?no\.?|row ?(index|idx|names?)"
    rf"|({_THINGS}) ?(id|#|no\.?|nr|num|number|code number)"
    r"|(.* )?(id|uid|identifier)( ?#| no\.?| number)?"
)
_INDEX = re.compile(r"|unnamed: 0(\.\d+)?|(index )?level 0|index|idx")  # as programs save one
_TIME = re.compile(r"time|date|day|week|month|year|step|frame|period|epoch|cycle|tick")


def nearly_all_new(n_values: int, n_rows: int) -> bool:
    return n_values >= FEW_VALUES and n_values > NEARLY_ALL * n_rows


def has_id_name(name: str) -> bool:
    words = _words(name)
    named = _INDEX.fullmatch(words) or _ID.fullmatch(words)
    return bool(named and not _TIME.search(words)) or name in ("No", "no", "No.")  # NO is a gas


def is_id(name: str, values: Floats, n_rows: int) -> bool:
    """Whether a column that `has_id_name`, and these distinct values, only names its rows."""
    if len(values) < FEW_VALUES or (values != np.floor(values)).any():
        return False
    if not _INDEX.fullmatch(_words(name)):
        return nearly_all_new(len(values), n_rows)
    low, high = values.min(), values.max()
    calendar = low >= max(EARLIEST_YEAR, high / 2)  # years, 20240131 or Unix time, far from zero
    restarts = low in (0, 1) and len(values) > NEARLY_ALL * high  # as when tables are stacked
    return bool(restarts or (nearly_all_new(len(values), n_rows) and not calendar))


def _words(name: str) -> str:
    """userId, user_id and User.ID are all "user id"."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\s_-]+|\.(?=[A-Za-z])", " ", name).strip().lower()
