"""What keeps a class of a few rows from being outvoted by a prior, a tree's least leaf or pruning.

Flat faces need none of this: to them a class that stands far apart is a small weight away.
"""

from dataclasses import replace

import numpy as np

from polysep.model.arrays import Floats
from polysep.training.rows import Rows
from polysep.training.smooth import tuning
from polysep.training.smooth.basis import Basis, entry_masses


def class_factors(rows: Rows) -> Floats:
    """On the weights of each class: 1, or what makes a small one count as a few dozen rows."""
    sizes = np.bincount(rows.labels, rows.weights) * (rows.trials.sum() / rows.weights.sum())
    least = min(tuning.SMALL_CLASS, tuning.SMALL_SHARE * sizes.max())
    return np.maximum(1, least / np.where(sizes > 0, sizes, least))


def with_room_for_small_classes(basis: Basis, rows: Rows) -> Basis:
    """With a far wider prior at the knots and levels that small classes have to themselves."""
    factors = class_factors(rows)[rows.labels]
    if (factors == 1).all():
        return basis
    weights, entries = rows.weights * factors, basis.entries
    theirs = entry_masses(basis.lookups, rows.X[factors > 1], weights[factors > 1])
    purity = theirs / np.maximum(entry_masses(basis.lookups, rows.X, weights), 1e-300)
    # A rise leads from the knot before, so what counts is how the two differ.
    purity = np.abs(purity - np.roll(purity, 1) * ~np.isnan(basis.lookups.knots))
    spans = entries.spans + tuning.SMALL_CLASS_ROOM * purity**4 * (entries.spans > 0)
    return replace(basis, entries=entries._replace(spans=spans.astype(np.float32)))
