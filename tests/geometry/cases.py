"""Small models whose answers can be worked out by hand or by enumeration."""

import itertools

import numpy as np

from polysep.model import Categorical, Encoding, Ignored, Model, Numeric, Sign, Surfaces
from polysep.training.smooth.decision_tree import DecisionTree

FLAT_RULES = ["sign", "outside", "rivals", "highest"]
COLOURS = ["blue", "green", "red"]
MIXED = Encoding(
    (
        Numeric("age", 4.0, 2.0, 0.0, 8.0, 2.5, whole=True, flags_gaps=True),
        Ignored("id", "it is new in nearly every row"),
        Categorical("colour", tuple((colour,) for colour in COLOURS), flags_gaps=True),
        Numeric("rooms", 3.0, 1.5, 1.0, 6.0, 1.25, whole=True),
    )
)
# Every row of MIXED that is whole, within range and free of missing values.
GRID = np.array(list(itertools.product(range(9), ["a"], COLOURS, range(1, 7))), object)


def loan_model():
    """Approves where income > 30 and debt < 10, or where the home is owned and income > 20."""
    columns = (
        Numeric("income", 40.0, 10.0, 0.0, 100.0, 10.0, whole=True),
        Numeric("debt", 10.0, 2.0, 0.0, 50.0, 2.0),
        Categorical("home", (("owned",), ("rented",))),
    )
    regions = [[[1, 0, 0, 0, 1], [0, -1, 0, 0, 0]], [[0, 0, 1, -1, 0], [1, 0, 0, 0, 2]]]
    surfaces = Surfaces.of([[np.array(region, float) for region in regions]])
    return Model(Encoding(columns), surfaces, Sign(1), np.array(["no", "yes"]))


def tree_model(n_classes, rng, encoding=MIXED, rows=GRID):
    """Boxes fitted to random labels. Past two classes, the last wins no leaf."""
    X = encoding.transform(rows).astype(np.float32)[rng.choice(len(rows), 25)]
    labels = rng.integers(0, max(2, n_classes - 1), len(X))
    surfaces, rule = DecisionTree(X, labels, np.ones(len(X)), n_classes, rng).surfaces(0.1)
    return Model(encoding, surfaces, rule, np.arange(n_classes), temperature=1e-7)
