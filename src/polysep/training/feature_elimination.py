"""`max_features`: recursive elimination of the user's own columns, around any trainer."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from polysep.model import Model
from polysep.model.arrays import Floats, Indices
from polysep.training.context import FitContext
from polysep.training.data import Data
from polysep.training.folds import FOLDS, Folds, held_out
from polysep.training.losses import LOG_LOSS

NOT_SELECTED = "max_features left it out"
OUTER_ROWS = 300  # each outer fold chooses anew, so there are only as many as hold out these rows
SCREENED = 512  # a wider table is first cut to this many columns, by their class means alone
SHUFFLED_ROWS = 2000  # rows on which a column's worth is measured...
SHUFFLED_WORK = 2e9  # ...or as many as this many multiplications allow, for all columns together
READING = 16  # multiplications that cost as much as reading one column
FEWEST_SHUFFLED = 200

Train = Callable[[Data], Model]


def with_best_columns(
    train: Train, data: Data, limit: int | None, context: FitContext, rng: np.random.Generator
) -> Model:
    """A model of at most `limit` columns.

    Columns that were chosen on every row would flatter any validation on those rows. So the error
    and the temperature come from outer folds, each of which chooses its own columns.
    """
    if limit is None or len(data.encoding.used) <= limit:
        return train(data)
    rows, scores = data.raw, []
    folds = Folds.stratified(rows, LOG_LOSS, rng, OUTER_ROWS)
    for fold in folds.numbers:
        trained = folds.training_rows(fold)
        if not held_out(trained, FOLDS, rng).any():  # too few groups are left to hold one out
            trained = replace(trained, groups=None)
        with context.using(1 / (len(folds.numbers) + 2 - fold)):
            chosen = _eliminated(train, data.of_rows(trained), limit, context, rng)
            model = train(chosen)
        scores.append(model.raw_scores(rows.X[folds.held[fold]]) / model.temperature)
    if len(scores) == 1:  # a large table's one fold has rows enough to choose for it
        data = replace(data, encoding=chosen.encoding)
    model = train(_eliminated(train, data, limit, context, rng))
    score = folds.evaluate(scores) if scores else None
    error = score.error if score else None
    path = (replace(s, validation_error=error if s.chosen else None) for s in model.path)
    temperature = model.temperature * (score.temperature if score else 1)
    return replace(model, temperature=temperature, path=tuple(path))


def _eliminated(
    train: Train, data: Data, limit: int, context: FitContext, rng: np.random.Generator
) -> Data:
    """Train, drop the columns that the model misses least, and repeat until `limit` are left.

    Each round drops two thirds of the excess, so the last and closest calls are made one by one.
    """
    if len(_used(data)) > max(limit, SCREENED):
        data = _best(data, _separations(data), max(limit, SCREENED))
    while (excess := len(_used(data)) - limit) > 0:
        context.note(f"choosing {limit:,} of {limit + excess:,} columns")
        with context.using(1 / (2 + np.log(excess))):
            model = train(data.of_rows(data.raw))  # the sample is enough to rank columns
        data = _best(data, _losses_without(model, data, rng), limit + excess // 3)
    return data


def _used(data: Data) -> Indices:
    return np.array(list(data.encoding.used))


def _best(data: Data, worth: Floats, count: int) -> Data:
    return data.keeping(_used(data)[np.argsort(-worth, kind="stable")[:count]], NOT_SELECTED)


def _separations(data: Data) -> Floats:
    """Per column in use, the largest share of a feature's variance that lies between classes."""
    rows, encoding = data.raw, data.encoding
    shares = rows.weights / rows.weights.sum()
    members = (rows.labels == np.unique(rows.labels)[:, None]) * shares
    ratios = []
    for features in np.array_split(np.arange(encoding.width), 1 + encoding.width // SCREENED):
        X = np.tanh(encoding.encode(rows.X, features) / 3)  # outliers count as 3 deviations
        X -= shares @ X
        between = (1 / members.sum(axis=1)) @ (members @ X) ** 2
        ratios.append(between / np.maximum(shares @ X**2, np.finfo(float).tiny))
    firsts = np.searchsorted(encoding.sources, _used(data))
    return np.maximum.reduceat(np.concatenate(ratios), firsts)


def _losses_without(model: Model, data: Data, rng: np.random.Generator) -> Floats:
    """Per column in use, the model's loss once that column is shuffled among the rows."""
    columns, sample = _used(data), data.raw
    work = len(columns) * (model.surfaces.weights.size + READING * len(columns))
    count = int(np.clip(SHUFFLED_WORK / work, FEWEST_SHUFFLED, SHUFFLED_ROWS))
    drawn = rng.choice(len(sample), (2, count), p=sample.weights / sample.weights.sum())
    rows, donors = sample[drawn[0]], sample.X[drawn[1]]
    targets, losses = LOG_LOSS.targets(rows.labels, len(model.classes)), []
    for column in columns:
        kept, rows.X[:, column] = rows.X[:, column].copy(), donors[:, column]
        losses.append(LOG_LOSS.losses(model.raw_scores(rows.X) / model.temperature, targets).sum())
        rows.X[:, column] = kept
    return np.array(losses)
