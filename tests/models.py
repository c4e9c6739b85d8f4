"""Random models and tables, and the slow, obvious twin of the prediction kernel."""

import numpy as np

from polysep.model import Categorical, Encoding, Highest, Model, Numeric, Sign, Surfaces, Vote

RULES = {
    "sign": (Sign(1), 2),
    "outside": (Sign(0), 2),
    "rivals": (Highest(), 2),
    "highest": (Highest(), 5),
    "vote": (Vote(), 4),
}


def plain_encoding(width, rng):
    columns = [
        Numeric(f"x{j}", rng.normal(), rng.uniform(0.5, 2), -4.0, 4.0, 1.0) for j in range(width)
    ]
    return Encoding(tuple(columns), named=False)


def curved_encoding(rng):
    """Curves of one segment and of many, with the centre within and beyond, beside other kinds."""
    knots = tuple(np.sort(rng.uniform(-3, 3, 11)).tolist())
    return Encoding(
        (
            Numeric("many", 0.3, 1.0, -4.0, 4.0, 1.0, flags_gaps=True, knots=knots),
            Numeric("flat", -0.5, 2.0, -4.0, 4.0, 1.0),
            Categorical("colour", (("blue",), ("green",), ("red",)), flags_gaps=True),
            Numeric("one", 2.5, 1.0, -4.0, 4.0, 1.0, knots=(-1.0, 1.5)),
            Numeric("count", 1.0, 1.0, -4.0, 4.0, 1.0, whole=True, knots=(-2.0, 0.0, 1.0, 3.0)),
        )
    )


def curved_table(encoding, n_rows, rng):
    """Columns for `curved_encoding`: cells at, between and beyond the knots, and missing ones."""
    table = {"colour": rng.choice(np.array(["blue", "green", "red", "new", None]), n_rows)}
    for column in encoding.columns:
        if isinstance(column, Numeric):
            special = rng.choice([*column.knots, column.centre, np.nan, -1e3, 50], n_rows)
            between = rng.uniform(-4, 4, n_rows)
            table[column.name] = np.where(rng.random(n_rows) < 0.4, special, between)
    return {name: table[name].tolist() for name in encoding.names}


def random_model(rule, rng, encoding=None, quadric=False):
    """Polyhedra with different numbers of faces, or quadrics, under one of RULES."""
    rule, n_classes = RULES[rule]
    encoding = encoding or plain_encoding(3, rng)
    n_surfaces, width = len(rule.owners(n_classes)), encoding.width
    if quadric:
        products = np.transpose(np.triu_indices(width))
        weights = rng.normal(size=(n_surfaces, width + len(products)))
        surfaces = Surfaces.flat(weights, rng.normal(size=n_surfaces), products)
    else:
        surfaces = Surfaces.of(
            [
                [
                    rng.normal(size=(rng.integers(1, 5), width + 1))
                    for _ in range(rng.integers(1, 4))
                ]
                for _ in range(n_surfaces)
            ]
        )
    return Model(encoding, surfaces, rule, np.arange(n_classes), temperature=0.7)


def slow_scores(model, encoded):
    """Class scores of encoded rows, straight from the definitions."""
    surfaces, n_classes = model.surfaces, len(model.classes)
    products = [encoded[:, i] * encoded[:, j] for i, j in surfaces.products]
    values = np.column_stack([encoded, *products]) @ surfaces.weights.T + surfaces.offsets
    surface_scores = [
        np.max([values[:, faces].min(axis=1) for faces in surfaces.polyhedra(surface)], axis=0)
        for surface in range(len(surfaces))
    ]
    scores, margins = np.zeros((2, len(encoded), n_classes))
    if not isinstance(model.rule, Vote):
        scores[:, model.rule.owners(n_classes)] = np.transpose(surface_scores)
        return scores
    for (i, j), surface_score in zip(model.rule.pairs(n_classes), surface_scores, strict=True):
        scores[:, i] += surface_score <= 0
        scores[:, j] += surface_score > 0
        margins[:, i] -= surface_score
        margins[:, j] += surface_score
    return scores + margins / (3 * (np.abs(margins) + 1))
