"""Refuse a column whose numbers mean something else than they did in training."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from polysep.model import Numeric
from polysep.tables.messages import shown
from polysep.tables.notation import Readings
from polysep.tables.numbers import CLOCK, MANY_VALUES, PERCENT, is_currency

# robust standard deviations from the centre: training values beyond are outliers, and set no range
USUAL = 4
SLACK = 1.5  # a new value may be this many times the largest of training
FAR = 3  # usual ranges beyond the range's ends: no typical value belongs there
RESCALED = 2  # nearly every change of unit multiplies or divides by more than this
SHRUNK = 10  # this far below a range of positive values is far too, though near in a straight line
ENOUGH_ROWS = 10  # fewer may all be outliers
_TAILS = 0.02, 0.98  # clipped, as training does, before a robust standard deviation is measured
_PROBED_ROWS = 256  # of a batch: enough to show what is typical


class Units:
    """Checks the batches of one file, by their signs and then by their sizes."""

    def __init__(self, columns: Sequence[Numeric], trained: dict[str, str]) -> None:
        self._columns = [column for column in columns if not column.date]
        self._trained, self._seen = trained, dict[str, str]()
        facts = [(*_usual(column), column.scale) for column in self._columns]
        self._low, self._high, self._scale = np.reshape(facts, (-1, 3)).T

    def check_signs(self, found: Readings) -> None:
        """An amount may lack its unit, and a share may be 0.12 or 12%, but never 12."""
        for column in self._columns:
            name = column.name
            trained, given = self._trained.get(name), found.units.get(name)
            if given and self._seen.setdefault(name, given) != given:
                raise ValueError(
                    f"column {shown(name)} has both {self._seen[name]} and {given}: use one unit."
                )
            if not compatible(column, trained, given, found.values[name]):
                raise ValueError(
                    f"column {shown(name)} is written {_with(given)} here, but was "
                    f"{_with(trained)} in training, from {_spelt(column.low, trained)} to "
                    f"{_spelt(column.high, trained)}: write it as training did."
                )

    def far(self, found: Readings) -> Iterator[tuple[str, str, bool]]:
        """Columns that lie mostly far from their range: name, sizes, and whether a unit is why."""
        if not self._columns:
            return
        frame = pl.DataFrame({c.name: found.values[c.name] for c in self._columns})
        values = frame.to_numpy()[:: 1 + len(frame) // _PROBED_ROWS]
        low, high, filled = self._low, self._high, np.count_nonzero(values == values, axis=0)
        reach = FAR * np.maximum(high - low, self._scale)
        far = (
            (values < low - reach)
            | (values > high + reach)
            | (values > 0) & (values < low / SHRUNK)
        )
        for at in np.flatnonzero(2 * far.sum(axis=0) > filled):
            column, typical = self._columns[at], np.median(values[far[:, at], at])
            sizes = (
                f"{shown(column.name)} is typically {typical:g} here, but ran from {column.low:g} "
                f"to {column.high:g} in training"
            )
            yield column.name, sizes, _rescaled(column, values[np.isfinite(values[:, at]), at])


def compatible(column: Numeric, trained: str | None, given: str | None, values: pl.Series) -> bool:
    """Whether values that are written with the `given` unit mean what training's did."""
    if trained == given or not len(sizes := np.abs(values.drop_nulls().drop_nans().to_numpy())):
        return True
    if (trained and given) or trained == CLOCK:
        return False
    if PERCENT not in (trained, given):
        return not given or is_currency(given)
    typical = np.median(sizes[sizes > 0]) if sizes.any() else 0
    top, usual = max(-column.low, column.high), max(map(abs, _usual(column)))
    if given:
        return usual <= 1 and not 0 < 100 * typical <= SLACK * usual  # or 0.5% may be 0.5
    # Past 1 and twice the centre, a bare number is nearer the centre as a percentage.
    shares = typical <= min(SLACK * usual, max(1, 2 * abs(column.centre)))
    return bool(shares and sizes.max() <= (SLACK * top if top > 1 else min(1, SLACK * top)))


def _usual(column: Numeric) -> tuple[float, float]:
    """The training range, less its outliers."""
    reach = USUAL * column.spread
    return max(column.low, column.centre - reach), min(column.high, column.centre + reach)


def _rescaled(column: Numeric, values: np.ndarray) -> bool:
    """Whether one factor takes training's centre and deviation to these. Drift has none."""
    if len(values) < ENOUGH_ROWS or (column.whole and column.high - column.low < MANY_VALUES):
        return False  # a few integer values, such as months, have no unit
    values = values.clip(*np.quantile(values, _TAILS))
    if column.spread > abs(column.centre) and column.low <= values.mean() <= column.high:
        return False  # the far end of a long tail
    factor = values.std() / (column.spread or column.scale)
    low, high = sorted([column.centre / RESCALED, column.centre * RESCALED])
    fits = factor * (low - column.spread) < values.mean() < factor * (high + column.spread)
    return bool(fits and not 1 / RESCALED <= factor <= RESCALED)


def _with(unit: str | None) -> str:
    return f"with {unit}" if unit else "without a unit"


def _spelt(value: float, unit: str | None) -> str:
    return f"{100 * value:g}%" if unit == PERCENT else f"{value:g}"
