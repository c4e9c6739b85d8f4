"""`max_features`: recursive elimination of the user's own columns, around any trainer."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from polysep.model import Model
from polysep.model.arrays import Floats, Indices
from polysep.training.calibration import squared_errors
from polysep.training.context import FitContext
from polysep.training.data import Data
from polysep.training.rows import Rows

NOT_SELECTED = "max_features left it out"
SCREENED = 512  # a wider table is first cut to this many columns, by their class means alone
SHUFFLED_ROWS = 2000  # rows on which a column's worth is measured...
SHUFFLED_WORK = 2e9  # ...or as many as this many multiplications allow, for all columns together
READING = 16  # multiplications that cost as much as reading one feature
FEWEST_ROWS = 200


def best_columns(
    train: Callable[[Data], Model],
    data: Data,
    limit: int | None,
    context: FitContext,
    rng: np.random.Generator,
) -> Data:
    """Train, drop the columns that the model misses least, and repeat until `limit` are left.

    Each round drops two thirds of the excess, so the last and closest calls are made one by one.
    """
    if limit is None:
        return data
    if len(_used(data)) > max(limit, SCREENED):
        data = _best(data, _separations(data), max(limit, SCREENED))
    while (excess := len(_used(data)) - limit) > 0:
        context.note(f"choosing {limit:,} of {limit + excess:,} columns")
        with context.using(1 / (2 + np.log(excess))):
            model = train(replace(data, complete=True))  # the sample is enough to rank columns
        data = _best(data, _losses_without(model, data, rng), limit + excess // 3)
    return data


def _sources(data: Data) -> Indices:
    return data.encoding.feature_table[:, 0].astype(np.intp)


def _used(data: Data) -> Indices:
    return np.unique(_sources(data))


def _best(data: Data, worth: Floats, count: int) -> Data:
    return data.keeping(_used(data)[np.argsort(-worth, kind="stable")[:count]], NOT_SELECTED)


def _separations(data: Data) -> Floats:
    """Per column in use, the largest share of a feature's variance that lies between classes."""
    rows = data.sample
    shares = rows.weights / rows.weights.sum()
    X = np.tanh(rows.X / 3)  # outliers count as 3 robust standard deviations
    X -= shares @ X
    members = (rows.labels == np.unique(rows.labels)[:, None]) * shares
    between = (1 / members.sum(axis=1)) @ (members @ X) ** 2
    ratios = between / np.maximum(shares @ X**2, np.finfo(float).tiny)
    return np.maximum.reduceat(ratios, np.searchsorted(_sources(data), _used(data)))


def _losses_without(model: Model, data: Data, rng: np.random.Generator) -> Floats:
    """Per column in use, the model's Brier score once that column is shuffled among the rows."""
    columns, sources, sample = _used(data), _sources(data), data.sample
    affordable = SHUFFLED_WORK / (
        len(columns) * (model.surfaces.weights.size + READING * len(sources))
    )
    count = int(np.clip(affordable, FEWEST_ROWS, SHUFFLED_ROWS))
    drawn = rng.choice(len(sample), (2, count), p=sample.weights / sample.weights.sum())
    rows, donors = sample[drawn[0]], sample.X[drawn[1]]
    losses = []
    for own in (sources == column for column in columns):
        kept, rows.X[:, own] = rows.X[:, own], donors[:, own]
        losses.append(_brier(model, rows))
        rows.X[:, own] = kept
    return np.array(losses)


def _brier(model: Model, rows: Rows) -> float:
    scores = model.encoded_scores(rows.X)
    return float(squared_errors(scores, rows.labels, model.temperature).sum())
