"""Encodings, frames and models that the export tests share."""

from dataclasses import replace

import numpy as np
import pandas as pd

from polysep.model import Categorical, Encoding, Highest, Ignored, Model, Numeric, Surfaces
from tests.models import curved_table, plain_encoding

AWKWARD = [
    "it's",
    'a "quote"',
    "*/ int x; /*",
    "back\\slash\\",
    "new\nline",
    "carriage\r\nreturn",
    "select",
    "'); DROP TABLE rows; --",
    "ਪੰਜਾਬੀ 日本語 🙂",
    "\u202eright to left",
    "what??/",
    "$real @x {0} %s",
    "label",
]


def number(name, centre=0.0, scale=1.0, **more):
    return Numeric(name, centre, scale, -4.0, 4.0, 1.0, **more)


def category(name, *levels, **more):
    return Categorical(name, tuple((level,) for level in levels), **more)


MIXED = Encoding(
    (
        number("age", 40.1, 12.3, flags_gaps=True),
        Ignored("id", "it is new in nearly every row"),
        Categorical("answer", (("no",), ("Yes", "yes", " yes"), ("",)), flags_gaps=True),
        number("when", 1.7e9, 600.0, date=True, flags_gaps=True),
        category("colour", "blue", "red"),
        number("count", 2.0, 3.0),
    )
)


def mixed_frame(rng, n_rows=120):
    """Rows for MIXED, with unseen categories, and missing values also where training had none."""
    frame = pd.DataFrame(
        {
            "age": rng.normal(40, 12, n_rows),
            "id": [f"row {index}" for index in range(n_rows)],
            "answer": rng.choice(["no", "Yes", "yes", " yes", "", "YES", "maybe"], n_rows),
            "when": pd.to_datetime(17 * 10**11 + rng.integers(-(10**6), 10**6, n_rows), unit="ms"),
            "colour": rng.choice(["blue", "red", "red ", "green"], n_rows),
            "count": rng.integers(0, 9, n_rows),
        }
    )
    return frame.mask(rng.random(frame.shape) < [0.2, 0, 0.2, 0.2, 0.2, 0])


def plain_frame(rows):
    return pd.DataFrame(np.asarray(rows, float)).add_prefix("x")


def curved_frame(encoding, rng, n_rows=300):
    return pd.DataFrame(curved_table(encoding, n_rows, rng))


def many_levels(name, n_levels):
    """A category whose levels are in no order, with awkward ones and one of two spellings."""
    plain = [(f"{name} {code}",) for code in reversed(range(n_levels - len(AWKWARD) - 1))]
    levels = [*plain, ("Zoë", "zoe"), *((text,) for text in AWKWARD)]
    return Categorical(name, tuple(levels), flags_gaps=True)


def frame_for(encoding, rng, n_rows):
    """Each spelling and knot as often as the rows allow, among other cells and missing ones."""
    table = {}
    for column in encoding.columns:
        if isinstance(column, Categorical):
            spellings = [text for level in column.levels for text in level]
            cells = np.array([None, "", " ", "ZOE", "🙂", *spellings], object)
        else:
            cells = np.array([np.nan, *column.knots, *rng.normal(size=40)])
        table[column.name] = rng.permutation(np.resize(cells, n_rows))
    return pd.DataFrame(table)


def sharing(model, columns):
    """The model with the same weights on these columns in all the faces of a surface."""
    surfaces, shared = model.surfaces, np.isin(model.encoding.sources, columns)
    firsts = surfaces.face_starts[surfaces.polyhedron_starts]
    leaders = surfaces.weights[np.repeat(firsts[:-1], np.diff(firsts))]
    return with_weights(model, np.where(shared, leaders, surfaces.weights))


def large_model(rng, n_classes, n_polyhedra, n_faces, width):
    planes = rng.normal(size=(n_classes, n_polyhedra, n_faces, width + 1))
    return Model(plain_encoding(width, rng), Surfaces.of(planes), Highest(), np.arange(n_classes))


def with_weights(model, weights):
    return replace(model, surfaces=replace(model.surfaces, weights=weights))


def thinned(model, rng, share):
    """The model with only this share of its weights left nonzero."""
    weights = model.surfaces.weights
    return with_weights(model, weights * (rng.random(weights.shape) < share))
